//! Webhooks.

use graven_values::{Code, OrFail, Result, WebhookId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Client;
use crate::wire::{self, PAGE_INFO};

#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub id: WebhookId,
    pub origin: String,
    pub events: Vec<String>,
    pub subject: Option<String>,
    pub created: Timestamp,
    #[serde(deserialize_with = "wire::lower")]
    pub status: String,
    pub cursor: u64,
    pub next_attempt: Option<Timestamp>,
    pub parked: Vec<u64>,
    pub error: Option<String>,
    pub hint: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub webhook: WebhookId,
    pub position: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub time: Timestamp,
    pub attempt: u32,
    #[serde(deserialize_with = "wire::lower")]
    pub outcome: String,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub hint: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct WebhookSecret {
    pub id: WebhookId,
    pub secret: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Client {
    pub fn add_webhook(&self, url: &str, events: &[&str], subject: Option<&str>) -> Result<WebhookSecret> {
        self.new_webhook_secret(
            "mutation($url: String!, $events: [String!]!, $subject: String) {
                made: addWebhook(url: $url, events: $events, subject: $subject) { id: key secret note } }",
            json!({"url": url, "events": events, "subject": subject}),
        )
    }

    pub fn rotate_webhook(&self, id: WebhookId) -> Result<WebhookSecret> {
        self.new_webhook_secret(
            "mutation($id: String!) { made: rotateWebhook(webhook: $id) { id: key secret } }",
            json!({"id": id}),
        )
    }

    pub fn enable_webhook(&self, id: WebhookId) -> Result<()> {
        self.tell("enableWebhook", [("webhook", "String!", json!(id))])
    }

    pub fn remove_webhook(&self, id: WebhookId) -> Result<()> {
        self.tell("removeWebhook", [("webhook", "String!", json!(id))])
    }

    /// Returns the positions that were queued.
    pub fn redeliver(&self, id: WebhookId, positions: &[u64]) -> Result<Vec<u64>> {
        let mutation =
            "mutation($id: String!, $at: [Long!]!) { redeliverWebhook(webhook: $id, positions: $at) }";
        self.ask(mutation, json!({"id": id, "at": positions}), "/redeliverWebhook")
    }

    pub fn webhooks(&self) -> Result<Vec<Webhook>> {
        let query = format!(
            "query($first: Int, $after: String) {{ webhooks(first: $first, after: $after) {{ nodes {{
                id: key origin events subject created status cursor next_attempt: nextAttempt parked error hint
            }} {PAGE_INFO} }} }}"
        );
        self.all(&query, json!({}), "/webhooks")
    }

    pub fn deliveries(&self, id: Option<WebhookId>, last: u32) -> Result<Vec<Delivery>> {
        let query = "query($id: String, $last: Int!) { webhookDeliveries(webhook: $id, last: $last) {
            webhook position type time attempt outcome status error hint } }";
        self.ask(query, json!({"id": id, "last": last}), "/webhookDeliveries")
    }

    /// Sent once, since a repeat would make another secret.
    fn new_webhook_secret(&self, mutation: &str, variables: Value) -> Result<WebhookSecret> {
        serde_json::from_value(self.graphql(mutation, variables)?["made"].take())
            .or_fail(Code::Unavailable, "the server gave no secret")
    }
}
