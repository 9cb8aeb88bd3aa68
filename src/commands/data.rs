//! `graven data`

use graven_client::dataset::Commit;
use graven_domain::dataset::MAIN;
use graven_values::{Name, Result};

use super::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// A dataset's commits on main, newest first
    Log {
        dataset: Name,
        /// Show the temporary commits of branches too
        #[arg(long)]
        all: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self::Log { dataset, all } = self;
        let commits = context.client()?.commits(&dataset, (!all).then_some(MAIN))?;
        let header = ["commit", "branch", "time", "files", "size", "stored", "message"];
        context.output.show(&commits, |commits| text::table(&header, commits.iter().map(row)))
    }
}

fn row(commit: &Commit) -> [String; 7] {
    let fate = commit.temporary.as_ref().map(|fate| format!(" ({fate})"));
    [
        commit.commit.short(),
        format!("{}{}", commit.branch, text::or_blank(fate)),
        text::time(commit.time),
        commit.tree.files.to_string(),
        text::bytes(commit.tree.bytes),
        text::bytes(commit.bytes_added),
        commit.message.clone(),
    ]
}
