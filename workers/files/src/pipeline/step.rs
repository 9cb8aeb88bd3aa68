//! A step of a pipeline, and the folders that it is handed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use graven_domain::declaration::SpaceChoice;
use graven_domain::gate::Condition;
use graven_domain::job::{Commands, Resources};
use graven_values::{Params, Space};

use super::folder::{Folder, fillings};
use crate::command::{all_placeholders, unhidden};
use crate::{StudyFile, template};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub work: Work,
    /// The evaluating step alone has this. It runs a command, and is never the first.
    pub require: Option<Vec<Condition>>,
    pub resources: Resources,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Command(Vec<String>),
    Study(Box<StudyFile>),
}

impl Step {
    /// A study with no `data` of its own trains on the training folder, and so counts as naming it.
    pub fn names(&self, folder: Folder) -> bool {
        let name = folder.placeholder();
        match &self.work {
            Work::Command(command) => template::names(command, name),
            Work::Study(study) if folder == Folder::Training && study.declaration.data.is_none() => true,
            Work::Study(study) => {
                study.inline_space().is_none_or(|space| !all_placeholders(space).contains_key(name))
                    && study.commands().iter().any(|command| template::names(command, name))
            }
        }
    }
}

impl StudyFile {
    /// With a pipeline's placeholders filled in, and those of the study's own space left for its trials.
    #[must_use]
    pub fn filled(&self, params: &Params, folders: &BTreeMap<Folder, PathBuf>) -> Self {
        let given = fillings(params, folders);
        let given = self.inline_space().map(|space| unhidden(&given, space)).unwrap_or(given);
        let fill = |command: &mut Vec<String>| *command = template::fill(command, &given);
        let mut filled = self.clone();
        match filled.declaration.settings.job.as_mut().map(|job| &mut job.commands) {
            Some(Commands::One(command)) => fill(command),
            Some(Commands::ByCandidate(commands)) => commands.values_mut().for_each(fill),
            None => {}
        }
        filled
    }

    pub(super) fn commands(&self) -> Vec<&Vec<String>> {
        match self.declaration.settings.job.as_ref().map(|job| &job.commands) {
            Some(Commands::One(command)) => vec![command],
            Some(Commands::ByCandidate(commands)) => commands.values().collect(),
            None => Vec::new(),
        }
    }

    pub(super) fn inline_space(&self) -> Option<&Space> {
        match &self.declaration.space {
            SpaceChoice::Inline(space) => Some(space),
            SpaceChoice::Named(_) => None,
        }
    }
}
