//! `graven data prune`

use std::time::Duration;

use graven_client::collect::Pruned;
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rule").args(["older_than", "keep"]).required(true).multiple(true))]
pub struct Command {
    dataset: Name,
    /// Only versions at least this old, such as 90d
    #[arg(long, value_parser = age, value_name = "AGE")]
    older_than: Option<Duration>,
    /// Spare the newest N versions
    #[arg(long, value_name = "N")]
    keep: Option<u32>,
    /// Only show what would be pruned
    #[arg(long)]
    dry_run: bool,
}

/// Stricter than other durations: to read `90` as seconds, or `6m` as minutes, would cost a history.
fn age(text: &str) -> Result<Duration, String> {
    if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "m") {
        return Err("m may mean months or minutes; write it as 6months or 6min".to_owned());
    }
    let age = humantime::parse_duration(text).ok().filter(|_| text.contains(char::is_alphabetic));
    age.ok_or_else(|| "write an age with its unit, such as 90d, 6months or 2y".to_owned())
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let pruned =
            context.client()?.prune_versions(&self.dataset, self.older_than, self.keep, self.dry_run)?;
        context.output.show(&pruned, |pruned| self.describe(pruned))
    }

    fn describe(&self, Pruned { commits, held }: &Pruned) -> String {
        let (dataset, verb) = (&self.dataset, if self.dry_run { "Would prune" } else { "Pruned" });
        let gone = commits.iter().map(|commit| format!("{verb} {dataset}@{}.", commit.short()));
        let held =
            held.iter().map(|held| format!("{dataset}@{} stays, for {}.", held.commit.short(), held.by));
        let last = match (commits.is_empty(), self.dry_run) {
            (true, _) => "There is nothing to prune.".to_owned(),
            (false, true) => "Nothing was changed.".to_owned(),
            (false, false) => format!("`graven data gc {dataset}` frees the room."),
        };
        gone.chain(held).chain([last]).collect::<Vec<_>>().join("\n")
    }
}
