//! `graven data`

mod checkout;
mod commit;
mod diff;
mod gc;
mod prune;
mod status;
mod verify;

use graven_client::dataset::{Commit, Committed, Dataset, split_branch};
use graven_domain::dataset::MAIN;
use graven_values::{Name, Result};
use serde_json::json;

use super::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a folder's files, or one file, the next version
    Commit(commit::Command),
    /// Make a folder hold a version's files, without losing an edit
    Checkout(checkout::Command),
    /// What has changed in a folder
    Status(status::Command),
    /// The files that differ between two versions, and the rows of tables
    Diff(diff::Command),
    /// Bring a branch's changes into main, and close it
    Merge {
        #[arg(value_name = "REPO@BRANCH")]
        branch: String,
    },
    /// Close a branch, and delete what only it has stored
    Discard {
        #[arg(value_name = "REPO@BRANCH")]
        branch: String,
    },
    /// Give up old versions of main, except those in use
    Prune(prune::Command),
    /// Free what pruned versions and interrupted uploads have left in the blob store
    Gc(gc::Command),
    /// Read every kept version, and name what is damaged
    Verify(verify::Command),

    /// Every dataset
    List,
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
        match self {
            Self::Commit(command) => command.run(context),
            Self::Checkout(command) => command.run(context),
            Self::Status(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Merge { branch } => {
                let (dataset, branch) = split_branch(&branch)?;
                show(context, &context.client()?.merge_branch(&dataset, &branch)?)
            }
            Self::Discard { branch } => {
                let (dataset, branch) = split_branch(&branch)?;
                context.client()?.discard_branch(&dataset, &branch)?;
                context.output.show(&json!({"dataset": dataset, "discarded": branch}), |_| {
                    format!("Discarded {dataset}@{branch}.")
                })
            }
            Self::Prune(command) => command.run(context),
            Self::Gc(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::List => {
                let row = |Dataset { name, main }: &Dataset| {
                    let size = main.as_ref().map(|main| text::bytes(main.tree.bytes));
                    [
                        name.to_string(),
                        text::or_blank(main.as_ref().map(|main| main.commit.short())),
                        text::or_blank(size),
                    ]
                };
                context.output.show(&context.client()?.datasets()?, |all| {
                    text::table(&["dataset", "main", "size"], all.iter().map(row))
                })
            }
            Self::Log { dataset, all } => {
                let commits = context.client()?.commits(&dataset, (!all).then_some(MAIN))?;
                let header = ["commit", "branch", "time", "files", "size", "stored", "message"];
                context.output.show(&commits, |commits| text::table(&header, commits.iter().map(row)))
            }
        }
    }
}

fn show(context: &Context, Committed { changed, commit }: &Committed) -> Result<Answer> {
    let (added, tree) = (if *changed { commit.bytes_added } else { 0 }, &commit.tree);
    let report = json!({"commit": commit.commit, "changed": changed, "files": tree.files, "bytes": tree.bytes, "bytes_added": added});
    let version = format!("{}@{}", commit.dataset, commit.commit.short());
    context.output.show(&report, |_| match changed {
        true => format!(
            "Committed {version} on {}: {}, {} stored.",
            commit.branch,
            text::files(tree.files),
            text::bytes(added)
        ),
        false => format!("Nothing changed since {version}."),
    })
}

fn row(commit: &Commit) -> [String; 7] {
    let fate =
        commit.temporary.as_deref().or(commit.pruned.then_some("pruned")).map(|fate| format!(" ({fate})"));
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
