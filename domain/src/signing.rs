//! Which key signs the log's checkpoints. Only public keys are in the log.

use graven_values::{Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Signing {
    key: Option<String>,
}

impl Signing {
    /// The id of the only stream of this kind.
    pub const ID: &str = "key";
}

pub enum SigningCommand {
    /// Does nothing if another process was first.
    Begin {
        key: String,
    },
    Replace {
        old: String,
        key: String,
        handover: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum SigningEvent {
    /// `handover` is a note that this key and the one before it both signed. The first key has none,
    /// nor has one that replaces a lost key.
    SigningKeySet { key: String, handover: Option<String> },
}

crate::aggregate!(Signing, stream: "signing" / str, command: SigningCommand, event: SigningEvent);

impl Signing {
    fn decide(&self, command: SigningCommand) -> Result<Vec<SigningEvent>> {
        match command {
            SigningCommand::Begin { .. } if self.key.is_some() => Ok(vec![]),
            SigningCommand::Begin { key } => Ok(vec![SigningEvent::SigningKeySet { key, handover: None }]),
            SigningCommand::Replace { old, key, handover } if self.key.as_ref() == Some(&old) => {
                Ok(vec![SigningEvent::SigningKeySet { key, handover }])
            }
            SigningCommand::Replace { .. } => Err(Error::conflict("someone else has just rotated the key")
                .hint("`graven audit key` shows the new one")),
        }
    }

    fn evolve(&mut self, SigningEvent::SigningKeySet { key, .. }: SigningEvent) {
        self.key = Some(key);
    }
}
