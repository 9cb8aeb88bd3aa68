//! `graven audit forget`

use graven_client::Client;
use graven_values::{Error, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let url = context.server_url().ok_or_else(|| {
            Error::invalid("only a server's log is remembered")
                .hint("name the server with --url or GRAVEN_URL")
        })?;
        let forgotten = Client::forget(&url)?;
        context.output.show(&json!({"forgotten": forgotten}), |_| match forgotten {
            true => {
                "Forgot that server's log. The next command trusts the one that it finds there.".to_owned()
            }
            false => "Nothing was remembered of that server.".to_owned(),
        })
    }
}
