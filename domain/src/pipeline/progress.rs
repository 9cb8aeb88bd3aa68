//! How far an execution has come, and what may happen next.

use graven_values::{Code, Error, Hash, Name, Result, RunId, Stored, WorkerId};
use serde::{Deserialize, Serialize};

use super::{Confusion, Ending, Evaluation, ExecutionCommand, ExecutionEvent, Intake, PipelinePlan, Product};
use crate::gate::{Condition, compares};
use crate::metric::Metrics;

const MAX_CLASSES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub plan: PipelinePlan,
    pub worker: WorkerId,
    /// The version of the model in use, which the gate compares with.
    pub current: Option<u32>,
    /// Where main stood at the start.
    pub base: Option<Hash>,
    pub intake: Option<Intake>,
    /// The commit that holds the data as the last good step left it.
    pub data: Option<Hash>,
    /// Those that have started.
    pub steps: Vec<Step>,
    pub completed: usize,
    /// The runs of steps that were cut short, and started again.
    pub crashed: Vec<RunId>,
    /// The studies that its steps ran.
    pub studies: Vec<Name>,
    /// The model as the steps so far have left it.
    pub model: Option<Product>,
    /// The commit as the step that left the model found it, or made it.
    pub trained_on: Option<Hash>,
    /// The model as the evaluation found it.
    pub tested: Option<Product>,
    /// `data` and `trained_on` at that time.
    before_evaluation: (Option<Hash>, Option<Hash>),
    confusion: Option<Confusion>,
    pub evaluation: Option<Evaluation>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub run: RunId,
    pub command: Vec<String>,
    /// The temporary commit, if it changed the data.
    pub commit: Option<Hash>,
}

impl Progress {
    pub(super) fn new(
        plan: PipelinePlan,
        worker: WorkerId,
        current: Option<u32>,
        base: Option<Hash>,
    ) -> Self {
        Self {
            plan,
            worker,
            current,
            base,
            intake: None,
            data: base,
            steps: vec![],
            completed: 0,
            crashed: vec![],
            studies: vec![],
            model: None,
            trained_on: None,
            tested: None,
            before_evaluation: (None, None),
            confusion: None,
            evaluation: None,
            ending: None,
        }
    }

    pub fn check_complete(&self) -> Result<()> {
        self.check_open()?;
        if self.completed < self.plan.steps.len() {
            return Err(Error::conflict("the execution has steps that have not completed"));
        }
        Ok(())
    }

    /// Fences off a worker that was given up, should another have resumed the execution.
    pub fn check_worker(&self, worker: WorkerId) -> Result<()> {
        if self.worker != worker {
            return Err(Error::new(Code::LeaseLost, "another worker has resumed the execution"));
        }
        self.check_open()
    }

    pub fn is_resumable(&self) -> bool {
        self.plan.file.is_some() && matches!(self.ending, Some(Ending::Failed { .. }))
    }

    fn gate(&self) -> Option<(usize, &[Condition])> {
        self.plan.steps.iter().enumerate().find_map(|(at, step)| Some((at, step.require.as_deref()?)))
    }

    /// Whether it passed a comparison with a model that is no longer the one in use.
    fn is_overtaken(&self, current: Option<u32>) -> bool {
        self.evaluation.is_some()
            && current != self.current
            && self.gate().is_some_and(|(_, gate)| compares(gate))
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

    fn check_resumable(&self) -> Result<()> {
        let why = match &self.ending {
            _ if self.is_resumable() => return Ok(()),
            None => {
                return Err(Error::conflict("the execution is still running").hint("stop its process first"));
            }
            Some(Ending::Kept { .. }) => "has finished, and its result was kept",
            Some(Ending::Discarded { .. } | Ending::Failed { .. }) => "was discarded, with its data",
        };
        Err(Error::conflict(format!("the execution {why}")).hint("start a new one"))
    }

    pub(super) fn decide(&self, command: ExecutionCommand) -> Result<Vec<ExecutionEvent>> {
        let finished = |ending| ExecutionEvent::ExecutionFinished { ending };
        match &command {
            ExecutionCommand::Fail { .. } if self.ending.is_some() => return Ok(vec![]),
            ExecutionCommand::Resume { .. } | ExecutionCommand::Discard { .. } => self.check_resumable()?,
            ExecutionCommand::Pass { .. } | ExecutionCommand::Keep { .. } => self.check_complete()?,
            _ => self.check_open()?,
        }
        Ok(vec![match command {
            ExecutionCommand::Start { .. } => {
                return Err(Error::conflict("the execution has started already"));
            }
            ExecutionCommand::Resume { worker, current } => {
                ExecutionEvent::ExecutionResumed { worker, evaluate_again: self.is_overtaken(current) }
            }
            ExecutionCommand::TakeInput { .. } if !self.steps.is_empty() => {
                return Err(Error::conflict("input is taken in before the first step"));
            }
            ExecutionCommand::TakeInput { intake, data } => {
                ExecutionEvent::InputTaken { intake, commit: data }
            }
            ExecutionCommand::StartStep { name, run, command, current } => {
                let due = self.plan.steps.get(self.completed).filter(|_| self.steps.len() == self.completed);
                if due.is_none_or(|step| step.name != name) {
                    return Err(Error::conflict(format!("step {name:?} is not the next to run")));
                }
                // A pipeline with no file has scored the model in use at its start.
                let follows = self.plan.file.is_some() && self.evaluation.is_none();
                ExecutionEvent::StepStarted {
                    name,
                    run,
                    command,
                    current: if follows { current } else { self.current },
                }
            }
            ExecutionCommand::AttachStudy { study } => ExecutionEvent::StudyAttached { study },
            ExecutionCommand::Score { confusion } => {
                check_square(&confusion).map(|()| ExecutionEvent::PredictionsScored { confusion })?
            }
            ExecutionCommand::CompleteStep { metrics, files, data } => {
                return self.complete_step(metrics, files, data);
            }
            ExecutionCommand::Pass { current } if self.is_overtaken(current) => {
                return Err(Error::conflict(
                    "another model has come into use since the gate compared with the last",
                ));
            }
            ExecutionCommand::Pass { .. } => match self.evaluation.clone() {
                Some(evaluation) => ExecutionEvent::EvaluationPassed { evaluation },
                None => return Ok(vec![]),
            },
            ExecutionCommand::Keep { commit, version } => finished(Ending::Kept { commit, version }),
            ExecutionCommand::Fail { reason } => finished(Ending::Failed { reason }),
            ExecutionCommand::Discard { reason } => finished(Ending::Discarded { reason }),
        }])
    }

    fn complete_step(
        &self,
        metrics: Metrics,
        files: Option<Stored>,
        data: Option<Hash>,
    ) -> Result<Vec<ExecutionEvent>> {
        let (plan, step) = (self.plan.steps.get(self.completed).zip(self.steps.get(self.completed)))
            .ok_or_else(|| Error::conflict("no step is running"))?;
        let evaluation = plan.require.as_ref().map(|gate| self.evaluate(gate, metrics));
        let failed =
            evaluation.clone().filter(|evaluation| evaluation.checks.iter().any(|check| !check.held));
        let (model, commit) =
            (files.map(|files| Product { run: step.run, files }), data.filter(|_| data != self.data));
        let mut events =
            vec![ExecutionEvent::StepCompleted { name: plan.name.clone(), commit, model, evaluation }];
        if let Some(evaluation) = failed {
            let ending = Ending::Discarded { reason: "the model did not pass its gate".to_owned() };
            events.push(ExecutionEvent::EvaluationFailed { evaluation });
            events.push(ExecutionEvent::ExecutionFinished { ending });
        }
        Ok(events)
    }

    fn evaluate(&self, gate: &[Condition], metrics: Metrics) -> Evaluation {
        let checks = gate.iter().map(|condition| condition.check(&metrics, self.current.is_some())).collect();
        let model = self.model.as_ref().map(|model| model.files.root);
        Evaluation { model, metrics, checks, confusion: self.confusion.clone() }
    }

    pub(super) fn evolve(&mut self, event: ExecutionEvent) {
        match event {
            ExecutionEvent::ExecutionResumed { worker, evaluate_again } => {
                (self.worker, self.ending, self.confusion) = (worker, None, None);
                if evaluate_again {
                    self.completed = self.gate().map_or(self.completed, |(at, _)| at);
                    (self.model, self.evaluation) = (self.tested.take(), None);
                    (self.data, self.trained_on) = self.before_evaluation;
                }
                self.crashed.extend(self.steps.drain(self.completed..).map(|step| step.run));
            }
            ExecutionEvent::InputTaken { intake, commit } => {
                (self.intake, self.data) = (Some(intake), commit)
            }
            ExecutionEvent::StepStarted { run, command, current, .. } => {
                self.current = current;
                self.steps.push(Step { run, command, commit: None });
            }
            ExecutionEvent::StudyAttached { study } => self.studies.push(study),
            ExecutionEvent::PredictionsScored { confusion } => self.confusion = Some(confusion),
            ExecutionEvent::StepCompleted { commit, model, evaluation, .. } => {
                self.steps.last_mut().into_iter().for_each(|step| step.commit = commit);
                if evaluation.is_some() {
                    (self.tested, self.evaluation) = (self.model.clone(), evaluation);
                    self.before_evaluation = (self.data, self.trained_on);
                }
                (self.completed, self.data) = (self.completed + 1, commit.or(self.data));
                if model.is_some() {
                    (self.model, self.trained_on) = (model, self.data);
                }
            }
            ExecutionEvent::ExecutionFinished { ending } => self.ending = Some(ending),
            ExecutionEvent::ExecutionStarted { .. }
            | ExecutionEvent::EvaluationPassed { .. }
            | ExecutionEvent::EvaluationFailed { .. } => {}
        }
    }
}

fn check_square(Confusion { classes, counts }: &Confusion) -> Result<()> {
    let side = classes.len();
    if side > MAX_CLASSES || counts.len() != side || counts.iter().any(|row| row.len() != side) {
        return Err(Error::invalid(format!(
            "a confusion matrix is square, with at most {MAX_CLASSES} classes"
        )));
    }
    Ok(())
}
