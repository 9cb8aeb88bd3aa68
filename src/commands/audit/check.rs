//! `graven audit check`. It opens no home and no connection.

use std::fs;
use std::path::{Path, PathBuf};

use graven_client::evidence::{Checked, Evidence};
use graven_values::{Code, Error, Result};
use serde_json::{Value, json};

use super::why::tree_text;
use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

const MAX_PROOF_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `audit prove` wrote
    proof: PathBuf,
    /// The log's public key, or a file that holds it
    #[arg(long)]
    key: String,
    /// Also check that this file or folder is the model
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Checked { checkpoint, story, .. } = match self.check() {
            Err(error) if error.code == Code::Rejected && context.output.json => {
                let report = json!({"ok": false, "reason": error.message, "error": error});
                return context.output.show(&report, |_| String::new()).map(|_| Answer::No);
            }
            checked => checked?,
        };
        let (model, events) = (&story.tree.name, story.positions.len());
        let report = json!({
            "ok": true, "model": model, "model_checked": self.model.is_some(), "events": events,
            "origin": checkpoint.origin, "size": checkpoint.size, "story": story.tree,
        });
        let files = match &self.model {
            Some(path) => format!("{} is {model}.", path.display()),
            None => "No model's files were checked: name them with --model.".to_owned(),
        };
        let log = format!("{}, as signed at {} events", checkpoint.origin, checkpoint.size);
        let verdict = text::printable(&format!("Every event of this story is in {log}.\n{files}"));
        context.output.show(&report, |_| format!("{}\n\n{verdict}", tree_text(&story.tree)))
    }

    fn check(&self) -> Result<Checked> {
        if fs::metadata(&self.proof).is_ok_and(|about| about.len() > MAX_PROOF_BYTES) {
            return Err(Error::invalid(format!("a proof has at most {} MiB", MAX_PROOF_BYTES >> 20))
                .hint("give the file that `graven audit prove` wrote"));
        }
        let evidence = Evidence::read(&input::read(&self.proof)?)?;
        let checked = evidence.check(&key(&self.key)?)?;
        self.model.iter().try_for_each(|path| evidence.check_files(checked.root, path))?;
        Ok(checked)
    }
}

/// A key, or a file that holds one. A proof is never taken for a key, though it names one.
pub(super) fn key(given: &str) -> Result<String> {
    let path = Path::new(given);
    let held = if !path.exists() { given.into() } else { input::read(path)? };
    let held = String::from_utf8_lossy(&held).trim_start_matches('\u{feff}').to_owned();
    match serde_json::from_str::<Value>(&held) {
        Ok(json) if json.get("events").is_some() => {
            Err(Error::invalid("a proof cannot vouch for its own key")
                .hint("get the key from the log's owner, who prints it with `graven audit key`"))
        }
        Ok(json) => Ok(json["key"].as_str().unwrap_or_default().to_owned()),
        Err(_) => Ok(held),
    }
}
