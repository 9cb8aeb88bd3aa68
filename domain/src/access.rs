//! Tokens, and what each role may do.

use graven_values::{Error, Hash, Name, Result};
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
/// Each role may do all that those before it may.
pub enum Role {
    Market,
    Read,
    Write,
    Run,
    Admin,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Token {
    live: bool,
}

pub enum TokenCommand {
    Create { name: Name, role: Role, digest: Hash },
    Revoke { name: Name },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum TokenEvent {
    /// `digest` is the hash of a 256-bit random secret, so it gives nothing away.
    TokenCreated {
        role: Role,
        digest: Hash,
    },
    TokenRevoked {},
}

crate::aggregate!(Token, stream: "token" / Name, command: TokenCommand, event: TokenEvent);

impl Token {
    fn decide(&self, command: TokenCommand) -> Result<Vec<TokenEvent>> {
        match command {
            TokenCommand::Create { name, .. } if self.live => {
                Err(Error::conflict(format!("there is already a token named \"{name}\""))
                    .hint("choose another name, or revoke that token first"))
            }
            TokenCommand::Create { role, digest, .. } => Ok(vec![TokenEvent::TokenCreated { role, digest }]),
            TokenCommand::Revoke { .. } if self.live => Ok(vec![TokenEvent::TokenRevoked {}]),
            TokenCommand::Revoke { name } => {
                Err(Error::not_found(format!("there is no token named \"{name}\""))
                    .hint("`graven token list` shows them"))
            }
        }
    }

    fn evolve(&mut self, event: TokenEvent) {
        self.live = matches!(event, TokenEvent::TokenCreated { .. });
    }
}
