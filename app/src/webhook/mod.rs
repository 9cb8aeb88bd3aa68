//! Webhooks, as an admin manages them. The log says which there are; their URLs, secrets, cursors and
//! deliveries are operational state.

mod address;
mod outbox;
mod state;
mod vault;

use std::path::Path;

use graven_domain::Position;
use graven_domain::access::Role;
use graven_domain::webhook::{Interest, Webhook, WebhookCommand};
use graven_projections::webhook::WebhookView;
use graven_projections::{Page, Slice};
use graven_values::{Error, Result, WebhookId};
use jiff::Timestamp;
use parking_lot::Mutex;

pub use self::address::Reach;
pub use self::outbox::{Orders, Outbox};
pub use self::state::{Delivery, DeliveryHistory, DeliveryOutcome, Progress, Retry};
pub use self::vault::Endpoint;
use self::vault::Vault;
use crate::{Session, WriteOptions, Written};

/// Each has threads and a connection of its own.
const MAX_WEBHOOKS: usize = 100;
const MAX_REDELIVERIES: usize = 10_000;
const ALL: Slice = Slice { after: None, first: 2 * MAX_WEBHOOKS, reverse: false, count: false };

pub(crate) struct Webhooks {
    vault: Vault,
    /// Known only in a process that sends.
    reach: Mutex<Option<Reach>>,
}

impl Webhooks {
    pub fn new(home: &Path) -> Self {
        Self { vault: Vault::new(home), reach: Mutex::default() }
    }
}

pub struct Added {
    pub id: WebhookId,
    pub secret: String,
    /// Why a server with the default settings will not deliver to it.
    pub note: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Active,
    Retrying,
    NoSender,
    Disabled,
}

pub struct Report {
    pub view: WebhookView,
    pub status: Status,
    pub progress: Progress,
    pub parked: Vec<Position>,
    /// Why nothing is getting through.
    pub problem: Option<Error>,
}

impl Session {
    /// Takes no idempotency key, since the secret is given out once.
    pub fn add_webhook(&self, url: &str, interest: Interest) -> Result<Written<Added>> {
        self.require(Role::Admin)?;
        let url = address::parse_url(url)?;
        interest.check()?;
        let note = match &*self.app.webhooks.reach.lock() {
            Some(reach) => reach.check_literal(&url).map(|()| None)?,
            None => Reach::default().check_literal(&url).err(),
        };
        if self.read(|db| db.webhooks(ALL))?.items.len() >= MAX_WEBHOOKS {
            return Err(Error::conflict(format!("there are {MAX_WEBHOOKS} webhooks, which is the limit"))
                .hint("remove one with `graven webhook remove`"));
        }
        let (id, origin) = (WebhookId::random(), url.origin().ascii_serialization());
        let endpoint = Endpoint::new(url.into())?;
        // Stored first, so that no crash leaves a webhook without its URL.
        self.app.set_endpoint(id, &endpoint)?;
        let position =
            self.tell_webhook(id, WebhookCommand::Add { origin, interest }, &WriteOptions::default())?;
        let note = note.map(|refusal| format!("{refusal}; {}", refusal.hint.as_deref().unwrap_or_default()));
        Ok(Written { position, value: Added { id, secret: endpoint.secret, note } })
    }

    /// Returns the new secret.
    pub fn rotate_webhook(&self, id: WebhookId) -> Result<Written<String>> {
        self.webhook(id)?;
        let endpoint = self.app.endpoint(id)?.ok_or_else(|| {
            Error::conflict(format!("this node lacks the key that webhook {id} was encrypted with"))
                .hint("rotate it where it was added, or name that key's file in GRAVEN_SECRET_KEY_FILE")
        })?;
        let endpoint = endpoint.rotated(Timestamp::now())?;
        // Stored last, so that no failure retires a secret for one that nobody was told.
        let position = self.tell_webhook(id, WebhookCommand::Rotate, &WriteOptions::default())?;
        self.app.set_endpoint(id, &endpoint)?;
        Ok(Written { position, value: endpoint.secret })
    }

    pub fn enable_webhook(&self, id: WebhookId, options: WriteOptions) -> Result<Position> {
        self.tell_webhook(id, WebhookCommand::Enable, &options)
    }

    pub fn remove_webhook(&self, id: WebhookId, options: WriteOptions) -> Result<Position> {
        let position = self.tell_webhook(id, WebhookCommand::Remove, &options)?;
        // A key that was used before answers without removing anything.
        if self.read(|db| db.webhook(id))?.is_none() {
            self.app.forget_webhook(id)?;
        }
        Ok(position)
    }

    /// With no positions, takes the parked events and the one that waits for a retry. Returns what it queued.
    pub fn redeliver(&self, id: WebhookId, mut positions: Vec<Position>) -> Result<Vec<Position>> {
        let view = self.webhook(id)?;
        if view.disabled.is_some() {
            return Err(Error::conflict(format!("webhook {id} is disabled")).hint(enable_hint(id)));
        }
        if positions.len() > MAX_REDELIVERIES {
            return Err(Error::invalid(format!(
                "at most {MAX_REDELIVERIES} events can be sent again at once"
            )));
        }
        let progress = self.app.webhook_progress(id, view.added_at)?;
        let waiting = progress.retry.map(|_| Position(progress.cursor.0 + 1));
        let reached = waiting.unwrap_or(progress.cursor);
        for record in self.app.log.read_at(&positions)? {
            let at = record.position;
            if at <= view.added_at || at > reached || !view.interest.covers(&record) {
                return Err(Error::invalid(format!("event {at} has not been sent to webhook {id}"))
                    .hint(format!("`graven webhook deliveries {id}` shows the latest that were")));
            }
        }
        if positions.is_empty() {
            positions.extend(self.app.webhook_history(id)?.parked.into_iter().chain(waiting));
        }
        positions.iter().try_for_each(|at| self.app.log.set_note(&state::again_key(id, *at), Some(&[])))?;
        Ok(positions)
    }

    pub fn webhooks(&self, slice: Slice) -> Result<Page<Report>> {
        self.require(Role::Admin)?;
        self.read(|db| db.webhooks(slice))?.try_map(|view| self.report_on_webhook(view))
    }

    /// The latest attempts of one webhook or of all, oldest first.
    pub fn deliveries(&self, id: Option<WebhookId>, last: usize) -> Result<Vec<(WebhookId, Delivery)>> {
        self.require(Role::Admin)?;
        let views = match id {
            Some(id) => vec![self.webhook(id)?],
            None => self.read(|db| db.webhooks(ALL))?.items.into_iter().map(|(_, view)| view).collect(),
        };
        let mut all = vec![];
        for WebhookView { id, .. } in views {
            all.extend(self.app.webhook_history(id)?.deliveries.into_iter().map(|one| (id, one)));
        }
        all.sort_by_key(|(_, delivery)| delivery.time);
        Ok(all.split_off(all.len().saturating_sub(last)))
    }

    fn report_on_webhook(&self, view: WebhookView) -> Result<Report> {
        let id = view.id;
        let progress = self.app.webhook_progress(id, view.added_at)?;
        let DeliveryHistory { mut deliveries, parked } = self.app.webhook_history(id)?;
        let (status, problem) = if let Some(reason) = &view.disabled {
            (Status::Disabled, Some(Error::conflict(reason).hint(enable_hint(id))))
        } else if !self.app.log.is_claimed(&state::job(id))? {
            (Status::NoSender, Some(self.why_unsent(id)?))
        } else if progress.retry.is_some() {
            (Status::Retrying, deliveries.pop_back().and_then(|delivery| delivery.error))
        } else {
            (Status::Active, None)
        };
        Ok(Report { view, status, progress, parked: parked.into_iter().collect(), problem })
    }

    fn why_unsent(&self, id: WebhookId) -> Result<Error> {
        Ok(match self.app.log.note(&state::key(state::ENDPOINT, id))? {
            None => Error::not_found("its URL and secret are not in this database, as after an import")
                .hint("remove it and add it again"),
            Some(_) => Error::unavailable("no running server can decrypt its URL and secret").hint(
                "run `graven serve` in the home where it was added, or name that home's secret.key in \
                 GRAVEN_SECRET_KEY_FILE",
            ),
        })
    }

    fn webhook(&self, id: WebhookId) -> Result<WebhookView> {
        self.require(Role::Admin)?;
        self.read(|db| db.webhook(id))?.ok_or_else(Webhook::unknown)
    }

    fn tell_webhook(
        &self,
        id: WebhookId,
        command: WebhookCommand,
        options: &WriteOptions,
    ) -> Result<Position> {
        self.require(Role::Admin)?;
        Ok(self.append(options, move |tx| tx.execute::<Webhook>(&id, command).map(drop))?.position)
    }
}

fn enable_hint(id: WebhookId) -> String {
    format!("`graven webhook enable {id}` resumes where it stopped")
}
