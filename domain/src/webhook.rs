//! Webhooks: which events an endpoint wants, and whether it takes them. Its URL and secrets are no part of the log.

use cqrs_es::Aggregate;
use graven_values::{Error, Result, WebhookId};
use serde::{Deserialize, Serialize};

use crate::{Event, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interest {
    /// Types of event. None means all.
    pub events: Vec<String>,
    /// A stream, a kind of stream such as `model`, or a prefix that ends in `*`.
    pub subject: Option<String>,
}

impl Interest {
    pub fn check(&self) -> Result<()> {
        let kinds = Event::kinds();
        if let Some(kind) = self.events.iter().find(|kind| !kinds.contains(&kind.as_str())) {
            return Err(Error::invalid(format!("{kind:?} is not a type of event")).suggest(kind, kinds));
        }
        let Some(subject) = &self.subject else { return Ok(()) };
        if subject.trim_end_matches('*').contains('*') {
            return Err(Error::invalid(format!("{subject:?} has a * before its end"))
                .hint("write a stream such as model/churn, or a prefix such as model/churn*"));
        }
        let first = subject.split(['/', '*']).next().unwrap_or_default();
        if Event::STREAM_TYPES.contains(&first) {
            return Ok(());
        }
        Err(Error::invalid(format!("{first:?} is not a kind of stream")).suggest(first, Event::STREAM_TYPES))
    }

    pub fn covers(&self, record: &Record) -> bool {
        let about = |subject: &str| match subject.strip_suffix('*') {
            Some(prefix) => record.stream.starts_with(prefix.trim_end_matches('*')),
            None => (record.stream.strip_prefix(subject.trim_end_matches('/')))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
        };
        (self.events.is_empty() || self.events.contains(&record.kind))
            && self.subject.as_deref().is_none_or(about)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Webhook {
    /// `None` before it is added and after it is removed.
    interest: Option<Interest>,
    disabled: bool,
}

pub enum WebhookCommand {
    Add { origin: String, interest: Interest },
    Rotate,
    Disable { reason: String },
    Enable,
    Remove,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum WebhookEvent {
    /// `origin` is the URL's scheme, host and port. The rest often holds a token.
    WebhookAdded {
        origin: String,
        interest: Interest,
    },
    WebhookSecretRotated {},
    WebhookDisabled {
        reason: String,
    },
    WebhookEnabled {},
    WebhookRemoved {},
}

crate::aggregate!(Webhook, stream: "webhook" / WebhookId, command: WebhookCommand, event: WebhookEvent);

impl Webhook {
    pub fn from_records(records: &[Record]) -> Result<Self> {
        let mut webhook = Self::default();
        for record in records {
            webhook.apply(record.decode()?);
        }
        Ok(webhook)
    }

    /// What is to be sent to it, unless it is disabled or removed.
    pub fn wanted(self) -> Option<Interest> {
        self.interest.filter(|_| !self.disabled)
    }

    pub fn unknown() -> Error {
        Error::not_found("there is no webhook with that id").hint("`graven webhook list` shows them")
    }

    fn decide(&self, command: WebhookCommand) -> Result<Vec<WebhookEvent>> {
        Ok(vec![match command {
            WebhookCommand::Add { origin, interest } => {
                interest.check()?;
                WebhookEvent::WebhookAdded { origin, interest }
            }
            _ if self.interest.is_none() => return Err(Self::unknown()),
            WebhookCommand::Disable { .. } if self.disabled => return Ok(vec![]),
            WebhookCommand::Enable if !self.disabled => return Ok(vec![]),
            WebhookCommand::Rotate => WebhookEvent::WebhookSecretRotated {},
            WebhookCommand::Disable { reason } => WebhookEvent::WebhookDisabled { reason },
            WebhookCommand::Enable => WebhookEvent::WebhookEnabled {},
            WebhookCommand::Remove => WebhookEvent::WebhookRemoved {},
        }])
    }

    fn evolve(&mut self, event: WebhookEvent) {
        match event {
            WebhookEvent::WebhookAdded { interest, .. } => self.interest = Some(interest),
            WebhookEvent::WebhookSecretRotated {} => {}
            WebhookEvent::WebhookDisabled { .. } => self.disabled = true,
            WebhookEvent::WebhookEnabled {} => self.disabled = false,
            WebhookEvent::WebhookRemoved {} => self.interest = None,
        }
    }
}
