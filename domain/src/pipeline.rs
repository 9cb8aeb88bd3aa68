//! One execution of a pipeline: its steps run in order on a branch of the pipeline's dataset, and
//! it ends merged, discarded or failed.

use graven_values::{Error, ExecutionId, Hash, Name, Params, Result, RunId, Stored, WorkerId};
use serde::{Deserialize, Serialize};

use crate::gate::{Check, Condition};
use crate::metric::Metrics;
use crate::model::TableFacts;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PipelinePlan {
    /// Also the name of its dataset and its model.
    pub name: Name,
    pub params: Params,
    pub steps: Vec<StepPlan>,
    pub table: Option<TableFacts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepPlan {
    pub name: String,
    /// Present, though perhaps empty, on the step that evaluates the model.
    pub require: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The root hash of the files that were tested.
    pub model: Hash,
    pub metrics: Metrics,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Ending {
    Merged { commit: Hash, version: u32 },
    Discarded,
    Failed { reason: String },
}

/// The files that a step's run left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub run: RunId,
    pub files: Stored,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Execution(Option<Progress>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub plan: PipelinePlan,
    pub worker: WorkerId,
    /// The version of the model that was in use at the start.
    pub current: Option<u32>,
    /// A run for each step that has started.
    pub runs: Vec<RunId>,
    pub completed: usize,
    /// The studies that its steps ran.
    pub studies: Vec<Name>,
    /// The model as the steps so far have left it.
    pub model: Option<Product>,
    /// The model as the evaluation found it.
    pub tested: Option<Product>,
    pub evaluation: Option<Evaluation>,
    pub ending: Option<Ending>,
}

pub enum ExecutionCommand {
    Start {
        plan: PipelinePlan,
        worker: WorkerId,
        current: Option<u32>,
    },
    StartStep {
        name: String,
        run: RunId,
    },
    AttachStudy {
        study: Name,
    },
    /// An evaluation that misses its gate ends the execution here.
    CompleteStep {
        metrics: Metrics,
        files: Option<Stored>,
    },
    /// Goes in one append with the merge and the registration that `Merge` then records.
    Pass,
    Merge {
        commit: Hash,
        version: u32,
    },
    /// Does nothing if it has ended.
    Fail {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum ExecutionEvent {
    ExecutionStarted {
        plan: PipelinePlan,
        worker: WorkerId,
        current: Option<u32>,
    },
    StepStarted {
        name: String,
        run: RunId,
    },
    StudyAttached {
        study: Name,
    },
    StepCompleted {
        name: String,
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
            (None, ExecutionCommand::Start { plan, worker, current }) => {
                if plan.steps.iter().filter(|step| step.require.is_some()).count() != 1 {
                    return Err(Error::invalid("a pipeline needs exactly one step that evaluates the model"));
                }
                Ok(vec![ExecutionEvent::ExecutionStarted { plan, worker, current }])
            }
            (_, command) => self.progress()?.decide(command),
        }
    }

    fn evolve(&mut self, event: ExecutionEvent) {
        match (&mut self.0, event) {
            (state, ExecutionEvent::ExecutionStarted { plan, worker, current }) => {
                let (model, tested, evaluation, ending) = (None, None, None, None);
                let (runs, completed, studies) = (vec![], 0, vec![]);
                *state = Some(Progress {
                    plan,
                    worker,
                    current,
                    runs,
                    completed,
                    studies,
                    model,
                    tested,
                    evaluation,
                    ending,
                });
            }
            (None, _) => {}
            (Some(progress), ExecutionEvent::StepStarted { run, .. }) => progress.runs.push(run),
            (Some(progress), ExecutionEvent::StudyAttached { study }) => progress.studies.push(study),
            (Some(progress), ExecutionEvent::StepCompleted { model, evaluation, .. }) => {
                progress.completed += 1;
                if evaluation.is_some() {
                    (progress.tested, progress.evaluation) = (progress.model.clone(), evaluation);
                }
                progress.model = model.or(progress.model.take());
            }
            (Some(_), ExecutionEvent::EvaluationPassed { .. } | ExecutionEvent::EvaluationFailed { .. }) => {}
            (Some(progress), ExecutionEvent::ExecutionFinished { ending }) => progress.ending = Some(ending),
        }
    }
}

impl Progress {
    /// The model to register and its evaluation, once every step has completed.
    pub fn result(&self) -> Result<(&Product, &Evaluation)> {
        self.check_open()?;
        match (&self.model, &self.evaluation) {
            (Some(model), Some(evaluation)) if self.completed == self.plan.steps.len() => {
                Ok((model, evaluation))
            }
            _ => Err(Error::conflict("the execution has steps that have not completed")),
        }
    }

    fn check_open(&self) -> Result<()> {
        match &self.ending {
            None => Ok(()),
            Some(Ending::Failed { reason }) => {
                Err(Error::conflict(format!("the execution has failed: {reason}")))
            }
            Some(_) => Err(Error::conflict("the execution has ended")),
        }
    }

    fn decide(&self, command: ExecutionCommand) -> Result<Vec<ExecutionEvent>> {
        let finished = |ending| ExecutionEvent::ExecutionFinished { ending };
        match command {
            ExecutionCommand::Start { .. } => Err(Error::conflict("the execution has started already")),
            ExecutionCommand::StartStep { name, run } => {
                self.check_open()?;
                let due = self.plan.steps.get(self.completed).filter(|_| self.runs.len() == self.completed);
                if due.is_none_or(|step| step.name != name) {
                    return Err(Error::conflict(format!("step {name:?} is not the next to run")));
                }
                Ok(vec![ExecutionEvent::StepStarted { name, run }])
            }
            ExecutionCommand::AttachStudy { study } => {
                self.check_open().map(|()| vec![ExecutionEvent::StudyAttached { study }])
            }
            ExecutionCommand::CompleteStep { metrics, files } => self.complete_step(metrics, files),
            ExecutionCommand::Pass => {
                Ok(vec![ExecutionEvent::EvaluationPassed { evaluation: self.result()?.1.clone() }])
            }
            ExecutionCommand::Merge { commit, version } => {
                self.result().map(|_| vec![finished(Ending::Merged { commit, version })])
            }
            ExecutionCommand::Fail { .. } if self.ending.is_some() => Ok(vec![]),
            ExecutionCommand::Fail { reason } => Ok(vec![finished(Ending::Failed { reason })]),
        }
    }

    fn complete_step(&self, metrics: Metrics, files: Option<Stored>) -> Result<Vec<ExecutionEvent>> {
        self.check_open()?;
        let (step, &run) = (self.plan.steps.get(self.completed).zip(self.runs.get(self.completed)))
            .ok_or_else(|| Error::conflict("no step is running"))?;
        let evaluation = step.require.as_ref().map(|gate| self.evaluate(gate, metrics)).transpose()?;
        let failed =
            evaluation.clone().filter(|evaluation| evaluation.checks.iter().any(|check| !check.held));
        let model = files.map(|files| Product { run, files });
        let mut events = vec![ExecutionEvent::StepCompleted { name: step.name.clone(), model, evaluation }];
        if let Some(evaluation) = failed {
            events.push(ExecutionEvent::EvaluationFailed { evaluation });
            events.push(ExecutionEvent::ExecutionFinished { ending: Ending::Discarded });
        }
        Ok(events)
    }

    fn evaluate(&self, gate: &[Condition], metrics: Metrics) -> Result<Evaluation> {
        let model =
            self.model.as_ref().ok_or_else(|| Error::conflict("no step has left a model to evaluate"))?;
        let checks = gate.iter().map(|condition| condition.check(&metrics, self.current.is_some())).collect();
        Ok(Evaluation { model: model.files.root, metrics, checks })
    }
}
