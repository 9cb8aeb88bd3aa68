//! What a sender may do while it holds the claim on a webhook. It reads no view, so a rebuild
//! delays no delivery.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use graven_domain::webhook::{Interest, Webhook, WebhookCommand};
use graven_domain::{Decide, Position, Record};
use graven_store::Claim;
use graven_values::{Code, Error, OrFail, Result, WebhookId};
use serde::Serialize;

use super::state::{ENDPOINT, HISTORY, PROGRESS, again_key, job, key};
use super::{DeliveryHistory, Endpoint, Progress, Reach};
use crate::{App, Principal, Session, WriteOptions};

pub struct Outbox {
    pub id: WebhookId,
    app: Arc<App>,
    claim: Claim,
    added_at: Position,
}

/// What to send, and where.
pub struct Orders {
    pub interest: Interest,
    pub endpoint: Endpoint,
    added_at: Position,
}

impl App {
    /// Says that this process sends webhooks, so that it can refuse at once what it could never reach.
    pub fn send_webhooks_within(&self, reach: Reach) {
        *self.webhooks.reach.lock() = Some(reach);
    }

    pub fn webhook_ids(&self) -> Result<Vec<WebhookId>> {
        self.log.notes_in(ENDPOINT)?.iter().map(|name| name.parse()).collect()
    }

    pub fn last_position(&self) -> Result<Position> {
        self.log.size()
    }

    /// Competes for a webhook only if it is enabled and this node can decrypt it.
    pub fn claim_webhook(self: &Arc<Self>, id: WebhookId, term: Duration) -> Result<Option<Outbox>> {
        if self.log.is_claimed(&job(id))? {
            return Ok(None);
        }
        let Some(Orders { added_at, .. }) = self.orders(id)? else { return Ok(None) };
        Ok(self.log.claim(&job(id), term)?.map(|claim| Outbox { id, app: self.clone(), claim, added_at }))
    }

    fn orders(&self, id: WebhookId) -> Result<Option<Orders>> {
        let Some(endpoint) = self.endpoint(id)? else { return Ok(None) };
        let records = self.log.read_stream(&Webhook::stream(&id), 0, usize::MAX)?;
        let wanted = Webhook::from_records(&records)?.wanted().zip(records.first());
        Ok(wanted.map(|(interest, added)| Orders { interest, endpoint, added_at: added.position }))
    }
}

impl Outbox {
    /// `None` once it is disabled or removed.
    pub fn orders(&self) -> Result<Option<Orders>> {
        self.app.orders(self.id)
    }

    pub fn events(&self, after: Position, limit: usize) -> Result<Vec<Record>> {
        self.app.log.read(after, limit)
    }

    pub fn load(&self) -> Result<(Progress, DeliveryHistory)> {
        Ok((self.app.webhook_progress(self.id, self.added_at)?, self.app.webhook_history(self.id)?))
    }

    pub fn save_progress(&self, progress: &Progress) -> Result<()> {
        self.save(PROGRESS, progress)
    }

    pub fn save_history(&self, history: &DeliveryHistory) -> Result<()> {
        self.save(HISTORY, history)
    }

    pub fn asked_again(&self) -> Result<BTreeSet<Position>> {
        self.app.asked_again(self.id)
    }

    pub fn sent_again(&self, position: Position) -> Result<()> {
        self.app.log.set_note(&again_key(self.id, position), None)
    }

    pub fn disable(&self, reason: String) -> Result<()> {
        let upkeep = Session::new(self.app.clone(), Principal::upkeep());
        upkeep.tell_webhook(self.id, WebhookCommand::Disable { reason }, &WriteOptions::default()).map(drop)
    }

    /// False if the claim is lost.
    pub fn extend(&self, term: Duration) -> Result<bool> {
        self.app.log.extend_claim(&self.claim, term)
    }

    pub fn release(&self) -> Result<()> {
        self.app.log.release_claim(&self.claim)
    }

    fn save(&self, folder: &str, state: &impl Serialize) -> Result<()> {
        let note = serde_json::to_vec(state).or_fail(Code::Internal, "cannot encode a webhook's state")?;
        let saved = self.app.log.set_note_under(&self.claim, &key(folder, self.id), &note)?;
        saved
            .then_some(())
            .ok_or_else(|| Error::new(Code::LeaseLost, "the webhook has passed to another node"))
    }
}
