//! `graven audit import`

use std::path::PathBuf;

use graven_values::Result;

use super::export::{backup, summary};
use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// What `audit export` wrote: a whole export, increments, or both, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let copied = backup(context, "import")?.import(&self.files)?;
        context.output.show(&copied, |copied| format!("Imported {}", summary(copied)))
    }
}
