//! What the operational state holds of each webhook.

use std::collections::{BTreeSet, VecDeque};

use graven_domain::Position;
use graven_values::{Code, Error, OrFail, Result, WebhookId};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Endpoint;
use crate::App;

const KEPT_DELIVERIES: usize = 200;
const KEPT_PARKED: usize = 10_000;

/// The folders of notes, each with a note or a folder for every webhook.
pub(super) const ENDPOINT: &str = "webhook-endpoint";
pub(super) const PROGRESS: &str = "webhook-progress";
pub(super) const HISTORY: &str = "webhook-history";
pub(super) const AGAIN: &str = "webhook-again";

pub(super) fn key(folder: &str, id: WebhookId) -> String {
    format!("{folder}/{id}")
}

pub(super) fn again_key(id: WebhookId, position: Position) -> String {
    format!("{}/{position}", key(AGAIN, id))
}

pub(super) fn job(id: WebhookId) -> String {
    key("webhook", id)
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Each event up to here was delivered, parked or not wanted.
    pub cursor: Position,
    /// Of the event after the cursor, if it has failed.
    pub retry: Option<Retry>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub failures: u32,
    pub at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeliveryOutcome {
    Delivered,
    Failed,
    Parked,
    Gone,
}

/// One attempt. The answer's body is not kept, since it may echo the URL.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub position: Position,
    pub kind: String,
    pub time: Timestamp,
    pub attempt: u32,
    pub outcome: DeliveryOutcome,
    pub status: Option<u16>,
    pub error: Option<Error>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct DeliveryHistory {
    pub deliveries: VecDeque<Delivery>,
    pub parked: BTreeSet<Position>,
}

impl DeliveryHistory {
    pub fn record(&mut self, delivery: Delivery) {
        match delivery.outcome {
            DeliveryOutcome::Delivered => drop(self.parked.remove(&delivery.position)),
            DeliveryOutcome::Parked => drop(self.parked.insert(delivery.position)),
            DeliveryOutcome::Failed | DeliveryOutcome::Gone => {}
        }
        self.deliveries.push_back(delivery);
        if self.deliveries.len() > KEPT_DELIVERIES {
            self.deliveries.pop_front();
        }
        if self.parked.len() > KEPT_PARKED {
            self.parked.pop_first();
        }
    }
}

impl App {
    /// `None` if it is gone, or this node lacks its key.
    pub(super) fn endpoint(&self, id: WebhookId) -> Result<Option<Endpoint>> {
        self.log.note(&key(ENDPOINT, id))?.map_or(Ok(None), |sealed| self.webhooks.vault.open(id, &sealed))
    }

    pub(super) fn set_endpoint(&self, id: WebhookId, endpoint: &Endpoint) -> Result<()> {
        self.log.set_durable_note(&key(ENDPOINT, id), Some(&self.webhooks.vault.seal(id, endpoint)?))
    }

    pub(super) fn webhook_progress(&self, id: WebhookId, added_at: Position) -> Result<Progress> {
        Ok(self.webhook_note(PROGRESS, id)?.unwrap_or(Progress { cursor: added_at, retry: None }))
    }

    pub(super) fn webhook_history(&self, id: WebhookId) -> Result<DeliveryHistory> {
        Ok(self.webhook_note(HISTORY, id)?.unwrap_or_default())
    }

    /// The events that an admin has asked to have sent again.
    pub(super) fn asked_again(&self, id: WebhookId) -> Result<BTreeSet<Position>> {
        let names = self.log.notes_in(&key(AGAIN, id))?;
        Ok(names.iter().filter_map(|name| name.parse().ok().map(Position)).collect())
    }

    /// The claim goes before the sender's notes, so that it cannot write them anew.
    pub(super) fn forget_webhook(&self, id: WebhookId) -> Result<()> {
        self.log.set_durable_note(&key(ENDPOINT, id), None)?;
        self.log.revoke_claim(&job(id))?;
        let again = self.asked_again(id)?.into_iter().map(|position| again_key(id, position));
        again.chain([key(PROGRESS, id), key(HISTORY, id)]).try_for_each(|key| self.log.set_note(&key, None))
    }

    fn webhook_note<T: DeserializeOwned>(&self, folder: &str, id: WebhookId) -> Result<Option<T>> {
        let note = self.log.note(&key(folder, id))?.map(|note| serde_json::from_slice(&note));
        note.transpose().or_fail(Code::Corrupt, format_args!("the state of webhook {id} is damaged"))
    }
}
