//! `graven webhook`

use graven_client::webhook::{Delivery, Webhook, WebhookSecret};
use graven_values::{Result, WebhookId};
use serde_json::json;

use super::Answer;
use crate::context::Context;
use crate::output::note;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have `graven serve` post later events to a URL, and print the signing secret, this once
    Add {
        // Named apart from the global --url.
        #[arg(value_name = "URL")]
        endpoint: String,
        /// Only events of these types
        #[arg(long, value_delimiter = ',', value_name = "A,B")]
        events: Vec<String>,
        /// Only this stream (model/churn), kind of stream (model) or prefix (model/churn*)
        #[arg(long, value_name = "STREAM")]
        subject: Option<String>,
    },
    /// The webhooks, and how each is doing
    List,
    /// The latest attempts to deliver, oldest first
    Deliveries {
        id: Option<WebhookId>,
        #[arg(long, default_value_t = 200)]
        limit: u32,
    },
    /// Send events again
    Redeliver {
        id: WebhookId,
        /// [default: the parked events, and the one that waits for a retry]
        positions: Vec<u64>,
    },
    /// Print a new secret; the old one signs beside it for a day
    Rotate { id: WebhookId },
    /// Resume a disabled webhook where it stopped
    Enable { id: WebhookId },
    /// Stop a webhook, and forget its URL, secrets and deliveries
    Remove { id: WebhookId },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let (client, output) = (context.client()?, context.output);
        match self {
            Self::Add { endpoint, events, subject } => {
                let events: Vec<_> = events.iter().map(|kind| kind.trim()).collect();
                let added = client.add_webhook(&endpoint, &events, subject.as_deref())?;
                added.note.iter().for_each(|text| note(format!("note: {text}")));
                output.show(&added, secret)
            }
            Self::List => output.show(&client.webhooks()?[..], webhooks),
            Self::Deliveries { id, limit } => output.show(&client.deliveries(id, limit)?[..], deliveries),
            Self::Redeliver { id, positions } => {
                let queued = client.redeliver(id, &positions)?;
                output.show(&json!({"queued": queued}), |_| match queued.is_empty() {
                    true => "No event is parked or waits for a retry.".to_owned(),
                    false => format!("Queued {}.", text::list(&queued)),
                })
            }
            Self::Rotate { id } => output.show(&client.rotate_webhook(id)?, secret),
            Self::Enable { id } => {
                client.enable_webhook(id)?;
                output.show(&json!({"enabled": id}), |_| format!("Enabled {id}."))
            }
            Self::Remove { id } => {
                client.remove_webhook(id)?;
                output.show(&json!({"removed": id}), |_| format!("Removed {id}."))
            }
        }
    }
}

fn secret(made: &WebhookSecret) -> String {
    text::facts([("id", made.id.to_string()), ("secret", made.secret.clone())])
}

fn webhooks(webhooks: &[Webhook]) -> String {
    let row = |webhook: &Webhook| {
        [
            webhook.id.to_string(),
            webhook.origin.clone(),
            if webhook.events.is_empty() { "all".to_owned() } else { text::list(&webhook.events) },
            text::or_blank(webhook.subject.as_ref()),
            webhook.status.replace('_', " "),
            webhook.cursor.to_string(),
            webhook.parked.len().to_string(),
            problem(&webhook.error, &webhook.hint),
        ]
    };
    let header = ["id", "origin", "events", "subject", "status", "cursor", "parked", "problem"];
    text::table(&header, webhooks.iter().map(row))
}

fn deliveries(deliveries: &[Delivery]) -> String {
    let row = |delivery: &Delivery| {
        [
            text::time(delivery.time),
            delivery.webhook.to_string(),
            delivery.position.to_string(),
            delivery.kind.clone(),
            delivery.attempt.to_string(),
            delivery.outcome.clone(),
            problem(&delivery.error, &delivery.hint),
        ]
    };
    let header = ["time", "webhook", "position", "type", "attempt", "outcome", "problem"];
    text::table(&header, deliveries.iter().map(row))
}

fn problem(error: &Option<String>, hint: &Option<String>) -> String {
    error.iter().chain(hint).map(String::as_str).collect::<Vec<_>>().join("; ")
}
