//! `graven audit checkpoint`

use graven_proofs::Checkpoint;
use graven_values::{Hash, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let signed = context.client()?.signed_checkpoint()?;
        let Checkpoint { origin, size, root } = Checkpoint::open(&signed.note, &signed.key)?;
        let shown = json!({"checkpoint": signed.note, "origin": origin, "size": size, "root": Hash(root), "key": signed.key});
        context.output.show(&shown, |_| signed.note.trim_end().to_owned())
    }
}
