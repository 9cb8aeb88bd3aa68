//! `graven audit verify`

use std::path::{Path, PathBuf};

use graven_client::audit::Verdict;
use graven_values::{Code, Result};
use serde::Deserialize;
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::input;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// Also check that the log extends this output of `audit checkpoint`
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The public key that must have signed it, or a file that holds it [default: any that the log has had]
    #[arg(long, requires = "checkpoint")]
    key: Option<String>,
}

/// What `audit checkpoint` printed, with or without --json.
#[derive(Deserialize)]
struct Kept {
    checkpoint: String,
    key: Option<String>,
}

impl Kept {
    fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8_lossy(&input::read(path)?).trim_start_matches('\u{feff}').to_owned();
        Ok(serde_json::from_str(&text).unwrap_or(Self { checkpoint: text, key: None }))
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let kept = self.checkpoint.as_deref().map(Kept::read).transpose()?;
        let client = context.client()?;
        let verdict = match kept {
            Some(kept) => {
                let key = self.key.as_deref().map(super::check::key).transpose()?;
                client.verify_against(&kept.checkpoint, key.or(kept.key).as_deref())
            }
            None => client.verify(),
        };
        match verdict {
            Ok(verdict) => context.output.show(&verdict, verdict_text).map(|_| verdict.ok.into()),
            // The fault can show sooner: when a server checks our token, or when we check its log.
            Err(error) if error.code == Code::Corrupt => {
                let verdict = json!({"ok": false, "events": null, "root": null, "anchored": false, "reason": error.message});
                let hint = error.hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
                let text = printable(&format!("The log was tampered with: {error}{hint}"));
                context.output.show(&verdict, |_| text).map(|_| Answer::No)
            }
            Err(error) => Err(error),
        }
    }
}

pub fn verdict_text(verdict: &Verdict) -> String {
    let sound = format!("All {} events match their hashes. The root is {}.", verdict.events, verdict.root);
    printable(&match (&verdict.reason, verdict.position) {
        (Some(reason), Some(position)) => {
            format!("The log was tampered with at position {position}: {reason}")
        }
        (Some(reason), None) => format!("The log does not match the checkpoint: {reason}"),
        (None, _) if verdict.anchored => format!("{sound}\nThe log extends the checkpoint."),
        (None, _) => format!(
            "{sound}\nNo outside checkpoint was compared: keep one from `graven audit checkpoint` to detect a full rewrite."
        ),
    })
}
