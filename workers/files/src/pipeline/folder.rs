//! The folders that steps are handed, and the placeholders of a step's command.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use graven_values::Params;

use crate::template::{self, Fillings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Folder {
    Training,
    New,
    Evaluation,
    Model,
}

impl Folder {
    pub const ALL: [Self; 4] = [Self::Training, Self::New, Self::Evaluation, Self::Model];

    /// Without the braces.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Training => "training_commit_data",
            Self::New => "new_data",
            Self::Evaluation => "evaluation_data",
            Self::Model => "model",
        }
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.placeholder())
    }
}

/// A step's argument list. The placeholder of a folder that is not given stays as written.
pub fn fill_command(
    template: &[String],
    params: &Params,
    folders: &BTreeMap<Folder, PathBuf>,
) -> Vec<String> {
    template::fill(template, &fillings(params, folders))
}

pub(super) fn fillings<'a>(params: &'a Params, folders: &BTreeMap<Folder, PathBuf>) -> Fillings<'a> {
    let params = params.iter().map(|(name, value)| (name.as_str(), Some(value.to_string())));
    let folders =
        folders.iter().map(|(folder, path)| (folder.placeholder(), Some(path.display().to_string())));
    params.chain(folders).collect()
}

/// What a step's command may name, with no values yet.
pub(super) fn placeholders(params: &Params) -> Fillings<'_> {
    let names = params.keys().map(String::as_str).chain(Folder::ALL.map(Folder::placeholder));
    names.map(|name| (name, None)).collect()
}
