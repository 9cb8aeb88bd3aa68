//! `graven data status`

use std::path::PathBuf;

use graven_client::folder::{Folder, Status};
use graven_values::Result;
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
        let Status { dataset, commit, changes } = if let [version, dir] = &self.words[..] {
            context.client()?.status_since(&version.to_string_lossy(), &mut input::folder(context, dir)?)?
        } else {
            let known =
                Folder::known(self.words.first().map(PathBuf::as_path), input::home(context).as_deref())?;
            context.client()?.status_since_origin(known)?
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
