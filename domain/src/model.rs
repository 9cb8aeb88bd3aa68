//! A registered model: numbered versions under one name, each with the story of how it was made.

use graven_values::{ExecutionId, Hash, Name, Result, RunId, Stored};
use serde::{Deserialize, Serialize};

use crate::metric::Metrics;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelVersion {
    pub files: Stored,
    /// The run that left the files.
    pub run: Option<RunId>,
    pub study: Option<Name>,
    pub execution: Option<ExecutionId>,
    /// The model that the evaluation tested, where this one is a refit of it.
    pub derived_from: Option<Stored>,
    pub trained_on: Option<DataVersion>,
    /// The commit on main that took in the training data. Its files differ if main had moved.
    pub merged_as: Option<Hash>,
    pub evaluation_data: Option<Stored>,
    pub metrics: Metrics,
    pub table: Option<TableFacts>,
}

/// A commit, and where its files are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataVersion {
    pub dataset: Name,
    pub commit: Hash,
    pub tree: Stored,
}

/// What a model of a table predicts, and from what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableFacts {
    pub target: String,
    pub task: String,
    /// The metric that it was tuned for.
    pub metric: String,
    pub columns: Vec<String>,
}

impl TableFacts {
    /// Why a table with these facts is no new version of one with the `earlier` facts, if it is not.
    pub fn departs_from(&self, earlier: &Self) -> Option<String> {
        let same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        if !same(&self.target, &earlier.target) {
            return Some(format!("a table whose target is {:?}", earlier.target));
        }
        let shared =
            self.columns.iter().filter(|ours| earlier.columns.iter().any(|theirs| same(ours, theirs)));
        // The target is on both sides and says nothing more.
        let (shared, ours) = (shared.count().saturating_sub(1), self.columns.len().saturating_sub(1));
        (2 * shared < ours).then(|| "a table with mostly other columns".to_owned())
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Model {
    newest: Option<u32>,
}

pub enum ModelCommand {
    Register { model: Box<ModelVersion> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ModelEvent {
    ModelRegistered { version: u32, model: Box<ModelVersion> },
}

crate::aggregate!(Model, stream: "model" / Name, command: ModelCommand, event: ModelEvent);

impl Model {
    /// The version that the bare name stands for.
    pub fn in_use(&self) -> Option<u32> {
        self.newest
    }

    pub fn next_version(&self) -> u32 {
        self.newest.unwrap_or(0) + 1
    }

    fn decide(&self, ModelCommand::Register { model }: ModelCommand) -> Result<Vec<ModelEvent>> {
        Ok(vec![ModelEvent::ModelRegistered { version: self.next_version(), model }])
    }

    fn evolve(&mut self, ModelEvent::ModelRegistered { version, .. }: ModelEvent) {
        self.newest = Some(version);
    }
}
