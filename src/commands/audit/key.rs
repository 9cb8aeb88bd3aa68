//! `graven audit key`

use graven_values::Result;
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// Sign with a new key from now on. The old key vouches for it, so clients follow.
    #[arg(long)]
    rotate: bool,
    /// Rotate even if the old private key is gone. Each client must then run `audit forget`.
    #[arg(long, requires = "rotate")]
    lost: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        let key = if self.rotate { client.rotate_key(self.lost)? } else { client.verifier_key()? };
        context.output.show(&json!({"key": key}), |_| printable(&key))
    }
}
