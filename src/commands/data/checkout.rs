//! `graven data checkout`

use std::path::PathBuf;

use graven_client::folder::Folder;
use graven_values::Result;
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Command {
    /// REPO, REPO@BRANCH, REPO@COMMIT or model:MODEL
    version: String,
    dir: PathBuf,
    /// Discard edits that are not committed, and delete files that the version lacks
    #[arg(long)]
    force: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        let commit = client.commit(&self.version)?;
        let mut folder = Folder::create(&self.dir, input::home(context).as_deref())?;
        let changes = client.checkout_folder(&commit, &mut folder, self.force)?;
        let (erased, mut report) = (client.erased_files(&commit.tree)?, json!(commit));
        report["erased"] = json!(erased);
        context.output.show(&report, |_| {
            let [added, removed, modified] =
                [changes.added, changes.removed, changes.modified].map(|it| it.len());
            let (dir, version) = (self.dir.display(), commit.commit.short());
            let holds = format!(
                "{dir} holds {}@{version}: {added} added, {removed} removed, {modified} modified.",
                commit.dataset
            );
            text::with_erased(holds, &erased)
        })
    }
}
