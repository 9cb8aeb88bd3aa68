//! `graven data commit`

use std::path::PathBuf;

use graven_client::folder::{Destination, FolderCommit};
use graven_domain::dataset::MAIN;
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::output::note;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Command {
    dataset: Name,
    dir: PathBuf,
    /// A new branch starts from main
    #[arg(long, short, default_value = MAIN)]
    branch: Name,
    #[arg(short, long, default_value = "")]
    message: String,
    /// Undo what others have committed since the folder was checked out
    #[arg(long)]
    force: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self { dataset, dir, branch, message, force } = &self;
        let client = context.client()?;
        let to = Destination { dataset, branch, message, force: *force };
        let FolderCommit { committed, kept } =
            client.commit_folder(&mut input::folder(context, dir)?, &to)?;
        if !kept.is_empty() {
            note(format!(
                "kept others' changes to {}; `graven data checkout {dataset}@{} {}` brings them in",
                text::files(kept.len() as u64),
                committed.commit.branch,
                dir.display()
            ));
        }
        super::show(context, &committed)
    }
}
