//! Pipeline files.

mod folder;
mod keys;
mod params;
mod paths;
mod step;
mod steps;

use std::path::{Path, PathBuf};

use graven_values::{Code, Name, OrFail, Params, Result};

pub use self::folder::{Folder, fill_command};
pub use self::paths::EvaluationData;
pub use self::step::{Step, Work};
use crate::document::{folder_of, name, read_file};
use crate::item::Table;

/// Its paths are absolute, with symbolic links resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct PipelineFile {
    pub name: Name,
    /// The one that holds the file.
    pub folder: PathBuf,
    pub input: Option<PathBuf>,
    pub evaluation: Option<EvaluationData>,
    pub keep_input: bool,
    pub params: Params,
    /// At least one.
    pub steps: Vec<Step>,
}

impl PipelineFile {
    pub fn is_versioned(&self) -> bool {
        self.steps.iter().any(|step| step.names(Folder::Training))
    }
}

/// `path` names the file in messages, and other paths start at its folder. Each of `set` is a
/// `KEY=VALUE` that overrides one of its `[params]`.
pub fn read_pipeline(bytes: &[u8], path: &Path, set: &[String]) -> Result<PipelineFile> {
    read_file(bytes, path, |root| {
        keys::check(root)?;
        let base = folder_of(path);
        let folder =
            base.canonicalize().or_fail(Code::InvalidInput, format!("cannot use {}", base.display()))?;
        let input = root.read("input", |item| paths::input(item, base))?;
        let evaluation = root.read("evaluation", |item| paths::evaluation(item, base, input.as_deref()))?;
        let params = params::read(root, set)?;
        Ok(PipelineFile {
            name: name(root, path, "pipeline.toml")?,
            steps: steps::read(root, base, &params)?,
            keep_input: keep_input(root)?,
            folder,
            input,
            evaluation,
            params,
        })
    })
}

fn keep_input(root: &Table) -> Result<bool> {
    let Some(item) = root.get("keep_input") else { return Ok(false) };
    let keep = item.flag()?;
    if keep && root.get("input").is_none() {
        return Err(item.place.refuse("there is no `input` to keep", "add one, or drop `keep_input`"));
    }
    Ok(keep)
}
