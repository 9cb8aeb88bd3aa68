//! What an execution sets out to do. It is fixed at the start, the gate included.

use graven_values::{Error, Name, Params, Result};
use serde::{Deserialize, Serialize};

use crate::gate::Condition;
use crate::model::TableFacts;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PipelinePlan {
    /// Also the name of its dataset and its model.
    pub name: Name,
    pub params: Params,
    pub steps: Vec<StepPlan>,
    pub keeps: Keeps,
    /// The absolute path of its file. Only an execution that has one can be resumed.
    pub file: Option<String>,
    pub table: Option<TableFacts>,
}

/// Which data an execution versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Keeps {
    Nothing,
    Training,
    /// The raw files too, in a dataset of their own.
    TrainingAndInput,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepPlan {
    pub name: String,
    /// Present, though perhaps empty, on the step that evaluates the model.
    pub require: Option<Vec<Condition>>,
}

impl PipelinePlan {
    /// The datasets on which the execution has a branch. That of the training data comes first.
    pub fn datasets(&self) -> Vec<Name> {
        match self.keeps {
            Keeps::Nothing => vec![],
            Keeps::Training => vec![self.name.clone()],
            Keeps::TrainingAndInput => vec![self.name.clone(), self.input_dataset()],
        }
    }

    pub fn input_dataset(&self) -> Name {
        Name::from_lossy(&format!("{}-input", self.name))
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.steps.is_empty() || self.steps.iter().filter(|step| step.require.is_some()).count() > 1 {
            return Err(Error::invalid("a pipeline needs a step, and at most one that evaluates the model"));
        }
        if self.keeps == Keeps::TrainingAndInput && self.input_dataset() == self.name {
            return Err(Error::invalid(
                "the pipeline's name is too long to name its input's dataset after it",
            ));
        }
        Ok(())
    }
}
