//! Webhooks.

use async_graphql::{Context, Enum, Object, SimpleObject};
use graven_app::webhook::{Added, Delivery, Report};
use graven_domain::Position;
use graven_domain::webhook::Interest;
use graven_values::{Error, Result, WebhookId};

use super::list::{List, cost, list, page_size};
use super::scalar::{Long, Time};
use super::write::{self, WriteOptions, Written};
use super::{parse_some, session};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_app::webhook::Status")]
enum WebhookStatus {
    Active,
    /// An event has failed, and later ones wait for it.
    Retrying,
    /// No running server can decrypt its URL and secret.
    NoSender,
    Disabled,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_app::webhook::DeliveryOutcome")]
enum DeliveryOutcome {
    Delivered,
    /// It will be tried again.
    Failed,
    /// It will be tried again only on request.
    Parked,
    /// The endpoint answered 410, which disabled the webhook.
    Gone,
}

#[derive(SimpleObject)]
struct Webhook {
    key: String,
    /// The URL's scheme, host and port. The rest is never shown.
    origin: String,
    /// The types of event that it gets. None means all.
    events: Vec<String>,
    subject: Option<String>,
    created: Time,
    status: WebhookStatus,
    /// Each event up to here was delivered, parked or not wanted.
    cursor: Long,
    next_attempt: Option<Time>,
    /// The positions of the events that used up their retries.
    parked: Vec<Long>,
    /// Why nothing is getting through.
    error: Option<String>,
    hint: Option<String>,
}

/// One attempt to deliver an event.
#[derive(SimpleObject)]
struct WebhookDelivery {
    webhook: String,
    position: Long,
    #[graphql(name = "type")]
    kind: String,
    time: Time,
    attempt: u32,
    outcome: DeliveryOutcome,
    /// The answer's HTTP status, if there was an answer.
    status: Option<u16>,
    error: Option<String>,
    hint: Option<String>,
}

#[derive(SimpleObject)]
struct WebhookSecret {
    position: Long,
    key: String,
    /// Shown this once.
    secret: String,
    /// Why a server with the default settings will not deliver to it.
    note: Option<String>,
}

fn texts(error: Option<Error>) -> (Option<String>, Option<String>) {
    error.map_or((None, None), |error| (Some(error.message), error.hint))
}

impl From<Report> for Webhook {
    fn from(Report { view, status, progress, parked, problem }: Report) -> Self {
        let (error, hint) = texts(problem);
        Self {
            key: view.id.to_string(),
            origin: view.origin,
            events: view.interest.events,
            subject: view.interest.subject,
            created: Time(view.created),
            status: status.into(),
            cursor: progress.cursor.into(),
            next_attempt: progress.retry.map(|retry| Time(retry.at)),
            parked: parked.into_iter().map(Long::from).collect(),
            error,
            hint,
        }
    }
}

impl From<(WebhookId, Delivery)> for WebhookDelivery {
    fn from((webhook, delivery): (WebhookId, Delivery)) -> Self {
        let (error, hint) = texts(delivery.error);
        Self {
            webhook: webhook.to_string(),
            position: delivery.position.into(),
            kind: delivery.kind,
            time: Time(delivery.time),
            attempt: delivery.attempt,
            outcome: delivery.outcome.into(),
            status: delivery.status,
            error,
            hint,
        }
    }
}

#[derive(Default)]
pub struct WebhookQuery;

#[Object]
impl WebhookQuery {
    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn webhooks(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Webhook>> {
        list(ctx, (first, after, reverse), Webhook::from, |slice| session(ctx).webhooks(slice))
    }

    /// The latest attempts of one webhook or of all, oldest first.
    #[graphql(complexity = "cost(Some(last), child_complexity)")]
    async fn webhook_deliveries(
        &self,
        ctx: &Context<'_>,
        webhook: Option<String>,
        #[graphql(default = 100)] last: u32,
    ) -> Result<Vec<WebhookDelivery>> {
        let deliveries = session(ctx).deliveries(parse_some(webhook)?, page_size(last)?)?;
        Ok(deliveries.into_iter().map(WebhookDelivery::from).collect())
    }
}

#[derive(Default)]
pub struct WebhookMutation;

#[Object]
impl WebhookMutation {
    /// The webhook gets the events after its own creation.
    async fn add_webhook(
        &self,
        ctx: &Context<'_>,
        url: String,
        #[graphql(default)] events: Vec<String>,
        #[graphql(desc = "A stream, a kind of stream such as `model`, or a prefix that ends in `*`.")]
        subject: Option<String>,
    ) -> Result<WebhookSecret> {
        let written = session(ctx).add_webhook(&url, Interest { events, subject })?;
        let Added { id, secret, note } = written.value;
        Ok(WebhookSecret { position: written.position.into(), key: id.to_string(), secret, note })
    }

    /// The old secret signs beside the new one for a day.
    async fn rotate_webhook(&self, ctx: &Context<'_>, webhook: String) -> Result<WebhookSecret> {
        let written = session(ctx).rotate_webhook(webhook.parse()?)?;
        Ok(WebhookSecret {
            position: written.position.into(),
            key: webhook,
            secret: written.value,
            note: None,
        })
    }

    async fn enable_webhook(
        &self,
        ctx: &Context<'_>,
        webhook: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).enable_webhook(webhook.parse()?, write::options(options)?)?.into())
    }

    async fn remove_webhook(
        &self,
        ctx: &Context<'_>,
        webhook: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).remove_webhook(webhook.parse()?, write::options(options)?)?.into())
    }

    /// Queues events to be sent again, and returns their positions. With none given, it takes the
    /// parked ones and the one that waits for a retry.
    async fn redeliver_webhook(
        &self,
        ctx: &Context<'_>,
        webhook: String,
        #[graphql(default)] positions: Vec<Long>,
    ) -> Result<Vec<Long>> {
        let positions = positions.into_iter().map(|at| at.unsigned().map(Position)).collect::<Result<_>>()?;
        Ok(session(ctx).redeliver(webhook.parse()?, positions)?.into_iter().map(Long::from).collect())
    }
}
