//! The webhooks that have not been removed.

use graven_domain::webhook::{Interest, WebhookEvent};
use graven_domain::{Position, Record};
use graven_values::WebhookId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE webhooks (position INTEGER PRIMARY KEY, id TEXT UNIQUE, doc TEXT NOT NULL);";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebhookView {
    pub id: WebhookId,
    pub origin: String,
    pub interest: Interest,
    pub created: Timestamp,
    /// It gets the events after this one.
    pub added_at: Position,
    /// Why it is disabled, if it is.
    pub disabled: Option<String>,
}

pub(crate) fn project(db: &Db, record: &Record, id: WebhookId, event: WebhookEvent) -> Result<()> {
    let set_disabled = |disabled| {
        let view = WebhookView { disabled, ..made(db.webhook(id)?)? };
        db.write("UPDATE webhooks SET doc = ? WHERE id = ?", (json(&view)?, id.to_string()))
    };
    match event {
        WebhookEvent::WebhookAdded { origin, interest } => {
            let (created, added_at) = (record.time, record.position);
            let view = WebhookView { id, origin, interest, created, added_at, disabled: None };
            db.write("INSERT INTO webhooks VALUES (?, ?, ?)", (int(added_at.0), id.to_string(), json(&view)?))
        }
        WebhookEvent::WebhookSecretRotated {} => Ok(()),
        WebhookEvent::WebhookDisabled { reason } => set_disabled(Some(reason)),
        WebhookEvent::WebhookEnabled {} => set_disabled(None),
        WebhookEvent::WebhookRemoved {} => db.write("DELETE FROM webhooks WHERE id = ?", [id.to_string()]),
    }
}

impl Db {
    pub fn webhook(&self, id: WebhookId) -> Result<Option<WebhookView>> {
        self.doc("SELECT doc FROM webhooks WHERE id = ?", [id.to_string()])
    }

    pub fn webhooks(&self, slice: Slice) -> Result<Page<WebhookView>> {
        Selection::of("webhooks").docs(self, slice)
    }
}
