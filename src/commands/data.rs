//! `graven data`

use std::path::{Path, PathBuf};

use graven_client::dataset::{Commit, Committed, Dataset};
use graven_domain::dataset::MAIN;
use graven_values::{Error, Name, Result};
use serde_json::json;

use super::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a folder's files, or one file, the dataset's main
    Commit {
        dataset: Name,
        dir: PathBuf,
        #[arg(short, long, default_value = "")]
        message: String,
    },
    /// Write a version's files into a new folder
    Checkout {
        /// REPO, REPO@COMMIT or model:MODEL
        version: String,
        dir: PathBuf,
    },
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
            Self::Commit { dataset, dir, message } => commit(context, &dataset, &dir, &message),
            Self::Checkout { version, dir } => {
                let client = context.client()?;
                let commit = client.commit(&version)?;
                if let Some(fate) = commit.temporary.as_ref().filter(|fate| *fate != "open") {
                    return Err(Error::not_found(format!(
                        "{version} was temporary, and its branch is {fate}"
                    ))
                    .hint("check out a commit of main"));
                }
                client.restore(&commit.tree, &dir)?;
                context.output.show(&commit, |commit| {
                    format!("Wrote {}@{} to {}.", commit.dataset, commit.commit.short(), dir.display())
                })
            }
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

fn commit(context: &Context, dataset: &Name, dir: &Path, message: &str) -> Result<Answer> {
    let client = context.client()?;
    let tree = input::store(context, &client, dir, &client.usable_packs(dataset, MAIN)?)?;
    let Committed { changed, commit } = client.commit_to_main(dataset, &tree, message)?;
    let added = if changed { commit.bytes_added } else { 0 };
    let report = json!({"commit": commit.commit, "changed": changed, "files": tree.files, "bytes": tree.bytes, "bytes_added": added});
    context.output.show(&report, |_| match changed {
        true => format!(
            "Committed {dataset}@{}: {}, {} stored.",
            commit.commit.short(),
            text::files(tree.files),
            text::bytes(added)
        ),
        false => format!("Nothing changed since {dataset}@{}.", commit.commit.short()),
    })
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
