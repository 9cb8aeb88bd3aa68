//! `graven audit replay`

use graven_client::audit::Replay;
use graven_values::Result;

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let replay = context.client()?.replay()?;
        context.output.show(&replay, replay_text).map(|_| replay.differences.is_empty().into())
    }
}

fn replay_text(replay: &Replay) -> String {
    if replay.differences.is_empty() {
        return format!("Replayed {} events. The views match the log.", replay.events);
    }
    let rows = replay.differences.iter().map(|one| [one.view.clone(), one.rows.to_string()]);
    format!(
        "Replayed {} events. These views differed, and were mended:\n{}",
        replay.events,
        text::table(&["view", "rows"], rows)
    )
}
