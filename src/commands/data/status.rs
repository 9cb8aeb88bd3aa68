//! `graven data status`

use std::path::{Path, PathBuf};

use graven_client::folder::{Folder, Origin};
use graven_values::{Error, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
#[command(override_usage = "graven data status [OPTIONS] [[VERSION] DIR]")]
pub struct Command {
    /// With no version, the one that the folder was last committed as or checked out from. With no
    /// folder, the nearest that has one, from here upwards
    #[arg(value_name = "[VERSION] DIR", num_args = 0..=2)]
    words: Vec<PathBuf>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let (dataset, commit, changes) = if let [version, dir] = &self.words[..] {
            let client = context.client()?;
            let version = client.commit(&version.to_string_lossy())?;
            let changes = input::folder(context, dir)?.changes_since(&client.tree(&version.tree)?)?;
            (version.dataset, version.commit, changes)
        } else {
            let (mut folder, origin) = known(context, self.words.first())?;
            let client = context.client()?;
            let stored = client.commit(&format!("{}@{}", origin.dataset, origin.commit));
            stored.map_err(|error| {
                Error { message: format!("the folder's version is not stored: {}", error.message), ..error }
                .hint("commit the folder to keep its files, or compare it with `graven data status REPO DIR`")
            })?;
            (origin.dataset, origin.commit, client.folder_status(&mut folder)?)
        };
        let kinds = [("added", changes.added), ("removed", changes.removed), ("modified", changes.modified)];
        let mut report = json!({"dataset": dataset, "commit": commit});
        for (kind, paths) in &kinds {
            report[kind] = paths.iter().map(|path| json!({"path": path.to_string_lossy()})).collect();
        }
        context.output.show(&report, |_| {
            let lines =
                kinds.iter().flat_map(|(kind, all)| all.iter().map(|it| (*kind, it.display().to_string())));
            match (text::facts(lines), format!("{dataset}@{}", commit.short())) {
                (lines, version) if lines.is_empty() => format!("Nothing changed since {version}."),
                (lines, version) => format!("Since {version}:\n{lines}"),
            }
        })
    }
}

/// The folder that was named, or else the nearest one that has been committed or checked out.
fn known(context: &Context, named: Option<&PathBuf>) -> Result<(Folder, Origin)> {
    const HINT: &str = "name a version and a folder: `graven data status REPO DIR`";
    let start =
        input::folder(context, named.map_or(Path::new("."), |dir| dir)).map_err(|it| it.hint(HINT))?;
    let path = start.path().to_owned();
    let above = path.ancestors().skip(1).take_while(|_| named.is_none());
    let mut folders = [start].into_iter().chain(above.filter_map(|dir| input::folder(context, dir).ok()));
    folders.find_map(|folder| folder.origin().map(|origin| (folder, origin))).ok_or_else(|| {
        Error::not_found(format!("{} has not been committed or checked out", path.display())).hint(HINT)
    })
}
