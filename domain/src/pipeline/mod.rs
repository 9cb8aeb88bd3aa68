//! One execution of a pipeline: its steps run in order on a branch of the pipeline's dataset, and
//! it ends merged, discarded or failed. One that failed may be resumed.

mod plan;
mod progress;

use graven_values::{Error, ExecutionId, Hash, Name, Result, RunId, Stored, WorkerId};
use serde::{Deserialize, Serialize};

pub use self::plan::{Keeps, PipelinePlan, StepPlan};
pub use self::progress::{Progress, Step};
use crate::gate::Check;
use crate::metric::Metrics;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The root hash of the files that were tested, if a step had left any.
    pub model: Option<Hash>,
    pub metrics: Metrics,
    pub checks: Vec<Check>,
    pub confusion: Option<Confusion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    pub classes: Vec<String>,
    /// A row for each label, with a count for each prediction.
    pub counts: Vec<Vec<u64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Ending {
    /// `commit` is main's afterwards, unless the pipeline versions no data. `version` is the
    /// model's, unless no step left one.
    Kept {
        commit: Option<Hash>,
        version: Option<u32>,
    },
    Discarded {
        reason: String,
    },
    Failed {
        reason: String,
    },
}

/// The files that a step's run left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub run: RunId,
    pub files: Stored,
}

/// The input files that were new to an execution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intake {
    pub files: u64,
    pub bytes: u64,
    /// Holds [`Intake::HASHES`]: the BLAKE3 of each file, end to end. Absent if there was none.
    pub list: Option<Stored>,
}

impl Intake {
    pub const HASHES: &str = "hashes";
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Execution(Option<Progress>);

/// `data` is the commit at which the execution's branch stands. `current` is the version of the
/// model that is in use at this moment.
pub enum ExecutionCommand {
    Start {
        plan: PipelinePlan,
        worker: WorkerId,
        current: Option<u32>,
        data: Option<Hash>,
    },
    Resume {
        worker: WorkerId,
        current: Option<u32>,
    },
    TakeInput {
        intake: Intake,
        data: Option<Hash>,
    },
    StartStep {
        name: String,
        run: RunId,
        command: Vec<String>,
        current: Option<u32>,
    },
    AttachStudy {
        study: Name,
    },
    Score {
        confusion: Confusion,
    },
    /// An evaluation that misses its gate ends the execution here.
    CompleteStep {
        metrics: Metrics,
        files: Option<Stored>,
        data: Option<Hash>,
    },
    /// Goes in one append with the merge and the registration that `Keep` then records.
    Pass {
        current: Option<u32>,
    },
    Keep {
        commit: Option<Hash>,
        version: Option<u32>,
    },
    /// Does nothing if it has ended.
    Fail {
        reason: String,
    },
    /// Gives up one that failed.
    Discard {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ExecutionEvent {
    ExecutionStarted {
        plan: PipelinePlan,
        worker: WorkerId,
        current: Option<u32>,
        base: Option<Hash>,
    },
    /// With `evaluate_again`, it goes back to before the step that evaluates.
    ExecutionResumed {
        worker: WorkerId,
        evaluate_again: bool,
    },
    InputTaken {
        intake: Intake,
        commit: Option<Hash>,
    },
    /// `command` is as it was written, with its placeholders.
    StepStarted {
        name: String,
        run: RunId,
        command: Vec<String>,
        current: Option<u32>,
    },
    StudyAttached {
        study: Name,
    },
    PredictionsScored {
        confusion: Confusion,
    },
    /// `commit` is the temporary one, if the step changed the data.
    StepCompleted {
        name: String,
        commit: Option<Hash>,
        model: Option<Product>,
        evaluation: Option<Evaluation>,
    },
    /// Written with the merge, so that nothing has passed whose data and model were not kept.
    EvaluationPassed {
        evaluation: Evaluation,
    },
    EvaluationFailed {
        evaluation: Evaluation,
    },
    ExecutionFinished {
        ending: Ending,
    },
}

crate::aggregate!(Execution, stream: "execution" / ExecutionId, command: ExecutionCommand, event: ExecutionEvent);

/// The branch on which an execution keeps its data.
pub fn branch_of(execution: ExecutionId) -> Name {
    Name::from_lossy(&execution.to_string())
}

impl Execution {
    pub fn progress(&self) -> Result<&Progress> {
        self.0.as_ref().ok_or_else(|| Error::not_found("there is no such execution"))
    }

    fn decide(&self, command: ExecutionCommand) -> Result<Vec<ExecutionEvent>> {
        match (&self.0, command) {
            (None, ExecutionCommand::Start { plan, worker, current, data }) => {
                plan.check()?;
                Ok(vec![ExecutionEvent::ExecutionStarted { plan, worker, current, base: data }])
            }
            (_, command) => self.progress()?.decide(command),
        }
    }

    fn evolve(&mut self, event: ExecutionEvent) {
        match (&mut self.0, event) {
            (state, ExecutionEvent::ExecutionStarted { plan, worker, current, base }) => {
                *state = Some(Progress::new(plan, worker, current, base));
            }
            (Some(progress), event) => progress.evolve(event),
            (None, _) => {}
        }
    }
}
