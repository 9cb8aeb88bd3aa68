//! `graven audit verify`

use graven_client::audit::Verdict;
use graven_values::{Code, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        match client.verify() {
            Ok(verdict) => context.output.show(&verdict, verdict_text).map(|_| verdict.ok.into()),
            // A server that must read the damaged event to check our token has found the fault too.
            Err(error) if error.code == Code::Corrupt => {
                let verdict = json!({"ok": false, "events": null, "root": null, "anchored": false, "reason": error.message});
                context
                    .output
                    .show(&verdict, |_| format!("The log was tampered with: {error}"))
                    .map(|_| Answer::No)
            }
            Err(error) => Err(error),
        }
    }
}

pub fn verdict_text(verdict: &Verdict) -> String {
    match verdict.position.zip(verdict.reason.as_ref()) {
        Some((position, reason)) => format!("The log was tampered with at position {position}: {reason}"),
        None => format!(
            "All {} events match their hashes. The root is {}.\nNo outside checkpoint was compared: keep the root elsewhere to detect a full rewrite.",
            verdict.events, verdict.root
        ),
    }
}
