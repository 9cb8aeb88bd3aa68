//! `graven audit prove`

use std::fs;
use std::path::PathBuf;

use graven_domain::reference::ModelRef;
use graven_values::{Code, OrFail, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    model: ModelRef,
    /// Where to write the proof [default: stdout]
    #[arg(long, short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let evidence = context.client()?.evidence(&self.model)?;
        let whole = serde_json::to_string_pretty(&evidence).or_fail(Code::Internal, "cannot write JSON")?;
        let Some(file) = self.output else { return context.output.show(&evidence, |_| whole) };
        fs::write(&file, whole + "\n")
            .or_fail(Code::InvalidInput, format_args!("cannot write {}", file.display()))
            .map_err(|error| error.hint("name a file in a folder that you may write in"))?;
        let (model, events) = (&evidence.model, evidence.events.len());
        let report =
            json!({"model": model, "events": events, "key": evidence.key, "output": file.to_string_lossy()});
        context.output.show(&report, |_| {
            let file = file.display();
            format!(
                "Wrote the proof of {model} to {file}.\nAnyone can check it: graven audit check {file} --key {}",
                evidence.key
            )
        })
    }
}
