//! Where a study stands, and what is due next.

use std::collections::{BTreeMap, VecDeque};

use graven_values::{Hash, Params, Real, RunId, Value};
use serde::{Deserialize, Serialize};

use super::{Declared, Standing, Standings, StudyEvent, StudyPlan, Tuning};
use crate::job::{CANDIDATE, Source};
use crate::run::RunStatus;

/// If this many trials fail before any works, the fault is taken to be in the command.
const HOPELESS_FAILURES: u64 = 6;

#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pub plan: StudyPlan,
    pub tuning: Tuning,
    pub declared: Declared,
    pub finished: Option<String>,
    pub sampled: u64,
    /// The trials that count towards the number asked for: completed, pruned and failed ones.
    pub ended: u64,
    any_worked: bool,
    /// The trials that have not ended.
    pub open: BTreeMap<u64, OpenTrial>,
    pub queue: VecDeque<Queued>,
    /// In a retraining, the trials that failed or were stopped, which a resume queues again.
    pub undone: Vec<Queued>,
    pub standings: Standings,
    pub sources: BTreeMap<Hash, Source>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenTrial {
    pub run: RunId,
    pub waiting: bool,
    pub candidate: Option<Value>,
    /// Its entry in the queue, if that is where it came from.
    pub queued: Option<Queued>,
}

/// A combination that is to be tried before any more are sampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// The run that it will be.
    pub run: RunId,
    pub params: Params,
    /// Stands where a sampler's name would.
    pub origin: String,
    /// A model to begin from, whatever the study's other trials do.
    pub warm_start: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Due {
    /// A trial whose worker was lost.
    Retry {
        number: u64,
        trial: OpenTrial,
    },
    Queued(Queued),
    Sample,
    /// Nothing now, but a trial that is still running may yet be lost.
    Wait,
    Done {
        reason: String,
    },
}

impl Progress {
    pub(super) fn new(plan: StudyPlan, tuning: Tuning) -> Self {
        Self {
            plan,
            declared: Declared { space: tuning.space.space.clone(), settings: tuning.settings.clone() },
            tuning,
            finished: None,
            sampled: 0,
            ended: 0,
            any_worked: false,
            open: BTreeMap::new(),
            queue: VecDeque::new(),
            undone: vec![],
            standings: Standings::default(),
            sources: BTreeMap::new(),
        }
    }

    /// Queued trials run even past the stop rules. With `queued_only`, they do so on a finished
    /// study too, and nothing is sampled. `seconds` is how long the study has been worked on.
    pub fn due(&self, queued_only: bool, seconds: f64) -> Due {
        if let (Some(reason), false) = (&self.finished, queued_only) {
            return Due::Done { reason: reason.clone() };
        }
        if let Some((&number, trial)) = self.open.iter().find(|(_, trial)| trial.waiting) {
            return Due::Retry { number, trial: trial.clone() };
        }
        match (self.queue.front(), self.goal_met(seconds)) {
            (Some(queued), _) => Due::Queued(queued.clone()),
            (None, None) if !queued_only => Due::Sample,
            (None, Some(reason)) if self.open.is_empty() && !queued_only => Due::Done { reason },
            (None, _) => Due::Wait,
        }
    }

    fn goal_met(&self, seconds: f64) -> Option<String> {
        let (stop, objective) = (self.tuning.settings.stop, self.plan.objectives.first()?);
        let reached = |target: &f64| {
            self.standings.best().is_some_and(|best| best.losses[0] <= objective.direction.loss(*target))
        };
        if self.all_failed()
            && (self.ended >= HOPELESS_FAILURES || stop.trials.is_some_and(|trials| self.ended >= trials))
        {
            Some(format!("its first {} trials all failed", self.ended))
        } else if let Some(target) = stop.target.filter(reached) {
            Some(format!("{} reached {target}", objective.metric))
        } else if stop.seconds.is_some_and(|allowed| seconds >= allowed) {
            Some("its time was up".to_owned())
        } else if self.plan.retrains.is_some() {
            Some("its queue is done".to_owned())
        } else {
            let begun = self.ended + self.open.len() as u64;
            stop.trials.filter(|trials| begun >= *trials).map(|trials| format!("it reached {trials} trials"))
        }
    }

    /// Resuming such a study forgets its failures: the user has presumably mended the command.
    pub fn all_failed(&self) -> bool {
        self.ended > 0 && !self.any_worked && !self.is_scripted()
    }

    /// Whether its trials are calls in a script, which asks for parameters as it goes and sees each failure itself.
    pub fn is_scripted(&self) -> bool {
        self.plan.is_scripted(&self.tuning)
    }

    pub(super) fn can_go_on(&self) -> bool {
        self.all_failed() || self.goal_met(0.0).is_none() || !self.queue.is_empty() || !self.open.is_empty()
    }

    pub(super) fn evolve(&mut self, event: StudyEvent) {
        match event {
            StudyEvent::StudyCreated { .. }
            | StudyEvent::TrialRevised { .. }
            | StudyEvent::StudyTagged { .. } => {}
            StudyEvent::StudyEdited { tuning, declared, .. } => {
                self.tuning = *tuning;
                if let Some(declared) = declared {
                    self.declared = *declared;
                }
            }
            StudyEvent::SourceStored { source } => drop(self.sources.insert(source.tree.root, source)),
            StudyEvent::TrialQueued { trial } => {
                self.undone.retain(|undone| undone.origin != trial.origin || undone.params != trial.params);
                self.queue.push_back(trial);
            }
            StudyEvent::TrialSampled { number, run, mut params, .. } => {
                let queued = self.queue.pop_front_if(|queued| queued.run == run);
                self.sampled = number + 1;
                self.open.insert(
                    number,
                    OpenTrial { run, waiting: false, candidate: params.remove(CANDIDATE), queued },
                );
            }
            StudyEvent::TrialInterrupted { number } => self.set_waiting(number, true),
            StudyEvent::TrialRetried { number } => self.set_waiting(number, false),
            StudyEvent::TrialFinished { number, status, values, model, .. } => {
                self.end_trial(number, status, &values, model)
            }
            StudyEvent::StudyFinished { reason } => self.finished = Some(reason),
            StudyEvent::StudyResumed {} => {
                self.finished = None;
                self.ended *= u64::from(self.any_worked);
            }
        }
    }

    fn end_trial(&mut self, number: u64, status: RunStatus, values: &[Real], model: Option<u32>) {
        let Some(OpenTrial { candidate, queued, .. }) = self.open.remove(&number) else { return };
        self.ended += u64::from(status != RunStatus::Stopped);
        self.any_worked |= matches!(status, RunStatus::Completed | RunStatus::Pruned);
        if status == RunStatus::Completed {
            self.standings.enter(
                Standing { number, losses: self.plan.losses(values), model, candidate },
                self.tuning.settings.top,
            );
        } else if self.plan.retrains.is_some() {
            self.undone.extend(queued);
        }
    }

    fn set_waiting(&mut self, number: u64, waiting: bool) {
        self.open.entry(number).and_modify(|trial| trial.waiting = waiting);
    }
}
