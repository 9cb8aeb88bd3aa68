//! `graven data diff`

use graven_client::diff::Diff;
use graven_values::Result;

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Command {
    from: String,
    to: String,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        context.output.show(&context.client()?.diff(&self.from, &self.to)?, diff_text)
    }
}

fn diff_text(diff: &Diff) -> String {
    let kinds = [("added", &diff.added), ("removed", &diff.removed), ("modified", &diff.modified)];
    let lines = text::facts(
        kinds
            .into_iter()
            .flat_map(|(kind, changes)| changes.iter().map(move |change| (kind, change.path.clone()))),
    );
    if lines.is_empty() { "The versions have the same files.".to_owned() } else { lines }
}
