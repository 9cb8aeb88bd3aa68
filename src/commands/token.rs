//! `graven token`

use graven_client::access::Token;
use graven_domain::access::Role;
use graven_values::{Name, Result};
use serde_json::json;

use super::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print it, this once
    Create {
        name: Name,
        /// market, read, write, run or admin
        #[arg(long)]
        role: String,
    },
    /// The tokens in force
    List,
    /// Revoke a token at once
    Revoke { name: Name },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::Create { name, role } => {
                let role: Role = input::choice(&role, "role")?;
                let token = context.client()?.create_token(&name, role)?;
                context.output.show(&json!({"name": name, "role": role, "token": token}), |_| token.clone())
            }
            Self::List => {
                let row = |token: &Token| {
                    [token.name.to_string(), token.role.to_string(), text::time(token.created)]
                };
                let tokens = context.client()?.tokens()?;
                context
                    .output
                    .show(&tokens, |tokens| text::table(&["name", "role", "created"], tokens.iter().map(row)))
            }
            Self::Revoke { name } => {
                context.client()?.revoke_token(&name)?;
                context.output.show(&json!({"revoked": name}), |_| format!("Revoked {name}."))
            }
        }
    }
}
