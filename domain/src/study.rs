//! A study: trials over a space, numbered from 0.

use std::collections::BTreeMap;

use graven_values::{Error, ExecutionId, Name, Params, Real, Result, RunId, Space};
use serde::{Deserialize, Serialize};

use crate::metric::{Metrics, Objective, check_key};
use crate::run::{Outcome, RunStatus};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyPlan {
    pub objectives: Vec<Objective>,
    pub space: Space,
    pub sampler: String,
    pub seed: u64,
    /// How many trials the leaderboard shows.
    pub top: u32,
    /// The execution whose training step this is.
    pub execution: Option<ExecutionId>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Study(Option<Created>);

#[derive(Debug, Serialize, Deserialize)]
pub struct Created {
    pub plan: StudyPlan,
    pub finished: bool,
    pub sampled: u64,
    /// The trials that have not ended.
    pub open: BTreeMap<u64, RunId>,
}

pub enum StudyCommand {
    Create {
        plan: StudyPlan,
    },
    /// `number` is how many trials the sampler knew of. If there are more by now, the point is
    /// refused, so that every point takes all earlier ones into account.
    Sample {
        number: u64,
        run: RunId,
        params: Params,
        sampler: String,
    },
    FinishTrial {
        number: u64,
        status: RunStatus,
        metrics: Metrics,
    },
    Finish {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum StudyEvent {
    StudyCreated {
        plan: StudyPlan,
    },
    TrialSampled {
        number: u64,
        run: RunId,
        params: Params,
        sampler: String,
    },
    /// `values` has the last report of each objective, or nothing if one was never reported.
    TrialFinished {
        number: u64,
        run: RunId,
        status: RunStatus,
        values: Vec<Real>,
    },
    StudyFinished {
        reason: String,
    },
}

crate::aggregate!(Study, stream: "study" / Name, command: StudyCommand, event: StudyEvent);

impl Study {
    pub fn created(&self) -> Result<&Created> {
        self.0.as_ref().ok_or_else(|| Error::not_found("there is no such study"))
    }

    fn decide(&self, command: StudyCommand) -> Result<Vec<StudyEvent>> {
        match (&self.0, command) {
            (None, StudyCommand::Create { plan }) => {
                plan.check()?;
                Ok(vec![StudyEvent::StudyCreated { plan }])
            }
            (_, command) => Ok(self.created()?.decide(command)?.into_iter().collect()),
        }
    }

    fn evolve(&mut self, event: StudyEvent) {
        match (&mut self.0, event) {
            (state, StudyEvent::StudyCreated { plan }) => {
                *state = Some(Created { plan, finished: false, sampled: 0, open: BTreeMap::new() });
            }
            (None, _) => {}
            (Some(study), StudyEvent::TrialSampled { number, run, .. }) => {
                study.sampled = number + 1;
                study.open.insert(number, run);
            }
            (Some(study), StudyEvent::TrialFinished { number, .. }) => drop(study.open.remove(&number)),
            (Some(study), StudyEvent::StudyFinished { .. }) => study.finished = true,
        }
    }
}

impl Created {
    fn decide(&self, command: StudyCommand) -> Result<Option<StudyEvent>> {
        Ok(match command {
            StudyCommand::Create { .. } => {
                return Err(Error::conflict("a study of that name exists").hint("choose another name"));
            }
            StudyCommand::Sample { .. } if self.finished => {
                return Err(Error::conflict("the study has finished"));
            }
            StudyCommand::Sample { number, run, params, sampler } => {
                (number == self.sampled).then_some(StudyEvent::TrialSampled { number, run, params, sampler })
            }
            StudyCommand::FinishTrial { number, status, metrics } => self.open.get(&number).map(|&run| {
                let values =
                    self.plan.objectives.iter().map(|objective| metrics.get(&objective.metric).copied());
                let values = values.collect::<Option<_>>().unwrap_or_default();
                StudyEvent::TrialFinished { number, run, status, values }
            }),
            StudyCommand::Finish { reason } => {
                (!self.finished).then_some(StudyEvent::StudyFinished { reason })
            }
        })
    }
}

impl StudyPlan {
    fn check(&self) -> Result<()> {
        if self.objectives.is_empty() {
            return Err(Error::invalid("a study needs a metric to minimize or maximize"));
        }
        if self.top == 0 {
            return Err(Error::invalid("top must be at least 1"));
        }
        self.objectives.iter().try_for_each(|objective| check_key(&objective.metric))
    }

    /// A trial counts as completed only with a finite value for every objective.
    pub fn judge(&self, outcome: Outcome, metrics: &Metrics) -> Outcome {
        let fault = self.objectives.iter().find_map(|Objective { metric, .. }| match metrics.get(metric) {
            None => Some(format!("it never reported {metric}")),
            Some(value) => value.finite().is_none().then(|| format!("it reported {metric} = {value}")),
        });
        match (outcome, fault) {
            (Outcome::Completed, Some(reason)) => Outcome::Failed { reason },
            (outcome, _) => outcome,
        }
    }
}
