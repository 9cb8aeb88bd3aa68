//! Follows a study's stream in memory, so that its sampler can work outside the log's lock.

use std::collections::HashMap;
use std::sync::Arc;

use cqrs_es::Aggregate;
use graven_domain::Record;
use graven_domain::run::RunStatus;
use graven_domain::study::{Prior, Study, StudyEvent};
use graven_samplers::{Next, Outcome, Tuner};

use graven_values::{Name, Params, Real, Result, RunId};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::clock::Clock;

const REMEMBERED_STUDIES: usize = 64;
const PAGE: usize = 1000;

/// Gives up to so many events of a study's stream, after a version.
type Read<'a> = &'a dyn Fn(&Name, u64, usize) -> Result<Vec<Record>>;

/// A cache: any of it can be built again from the log.
#[derive(Default)]
pub(crate) struct Followers(Mutex<HashMap<Name, Arc<Mutex<Follower>>>>);

#[derive(Default)]
pub struct Follower {
    pub study: Study,
    version: u64,
    /// The version at which a trial was last sampled or the study last edited.
    pub moved: u64,
    clock: Clock,
    /// For a study that names no seed.
    own_seed: u64,
    /// Those of an earlier study come first.
    trials: Vec<Tried>,
    prior: usize,
    /// Built when it is next needed.
    tuner: Option<Tuner>,
    last_run: Option<RunId>,
}

#[derive(Default)]
struct Tried {
    params: Params,
    sampler: String,
    outcome: Option<Outcome>,
}

impl Followers {
    pub(super) fn of(&self, study: &Name) -> Arc<Mutex<Follower>> {
        let mut all = self.0.lock();
        if all.len() >= REMEMBERED_STUDIES && !all.contains_key(study) {
            all.retain(|_, follower| Arc::strong_count(follower) > 1);
        }
        all.entry(study.clone()).or_default().clone()
    }
}

impl Follower {
    pub fn catch_up(&mut self, log: Read, name: &Name) -> Result<()> {
        self.follow(log, name, u64::MAX)
    }

    pub fn next_run(&mut self) -> RunId {
        *self.last_run.insert(self.last_run.map_or_else(RunId::random, RunId::next))
    }

    /// How long the study has been worked on.
    pub fn seconds(&self) -> f64 {
        self.clock.read(Timestamp::now(), self.is_running())
    }

    fn is_running(&self) -> bool {
        self.study.progress().is_ok_and(|study| study.open.values().any(|trial| !trial.waiting))
    }

    fn follow(&mut self, log: Read, name: &Name, until: u64) -> Result<()> {
        loop {
            let records = log(name, self.version, (until - self.version).min(PAGE as u64) as usize)?;
            records.iter().try_for_each(|record| self.learn(log, record))?;
            if records.len() < PAGE {
                return Ok(());
            }
        }
    }

    fn learn(&mut self, log: Read, record: &Record) -> Result<()> {
        let event: StudyEvent = record.decode()?;
        if let StudyEvent::StudyCreated { plan, .. } = &event {
            self.own_seed = record.time.as_nanosecond() as u64;
            self.trials = plan.prior.as_ref().map_or(Ok(vec![]), |prior| ended_trials(log, prior))?;
            self.prior = self.trials.len();
        }
        self.apply(record.time, event);
        Ok(())
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Takes an event that is on its way to the log for the stream's next.
    pub fn foresee(&mut self, event: StudyEvent) {
        self.apply(Timestamp::now(), event);
    }

    fn apply(&mut self, time: Timestamp, event: StudyEvent) {
        self.clock.note(time, &event, self.is_running());
        self.version += 1;
        match &event {
            StudyEvent::TrialRevised { number, params } => {
                let at = self.prior + *number as usize;
                self.tuner =
                    self.tuner.take().and_then(|mut tuner| tuner.revise(at, params).then_some(tuner));
                self.trials[at].params = params.clone();
            }
            StudyEvent::StudyEdited { .. } => (self.tuner, self.moved) = (None, self.version),
            StudyEvent::TrialSampled { params, sampler, .. } => {
                self.tuner.iter_mut().for_each(|tuner| tuner.begin(params, sampler));
                self.trials.push(Tried { params: params.clone(), sampler: sampler.clone(), outcome: None });
                self.moved = self.version;
            }
            StudyEvent::TrialFinished { number, status, values, .. } => {
                self.end(self.prior + *number as usize, *status, values)
            }
            StudyEvent::StudyResumed {} if self.study.progress().is_ok_and(|study| study.all_failed()) => {
                let failed: Vec<_> =
                    (self.prior..self.trials.len()).filter(|at| self.trials[*at].outcome.is_some()).collect();
                failed.into_iter().for_each(|at| self.forget(at));
            }
            _ => {}
        }
        self.study.apply(event);
    }

    fn end(&mut self, at: usize, status: RunStatus, values: &[Real]) {
        let outcome = match status {
            RunStatus::Completed => Outcome::Completed(values.iter().map(|value| value.0).collect()),
            RunStatus::Pruned => Outcome::Pruned(values.first().map(|value| value.0)),
            RunStatus::Stopped => return self.forget(at),
            _ => Outcome::Failed,
        };
        self.tuner.iter_mut().for_each(|tuner| tuner.end(at, outcome.clone()));
        self.trials[at].outcome = Some(outcome);
    }

    /// The trial keeps its number, but teaches nothing, and its point may be tried again.
    fn forget(&mut self, at: usize) {
        (self.trials[at], self.tuner) = (Tried::default(), None);
    }

    pub fn suggest(&mut self, offer: Option<&Params>) -> Result<Next> {
        let tuner = self.tuner.take().map_or_else(|| self.rebuild(), Ok)?;
        let next = self.tuner.insert(tuner).suggest(offer)?;
        // Points that only an earlier study has tried do not rank here, so they get their turn last.
        if matches!(next, Next::Exhausted)
            && self.trials[..self.prior].iter().any(|trial| trial.outcome.is_some())
        {
            (0..self.prior).for_each(|at| self.forget(at));
            return self.suggest(offer);
        }
        Ok(next)
    }

    fn rebuild(&self) -> Result<Tuner> {
        let study = self.study.progress()?;
        let mut tuner = super::tuner(&study.plan, &study.tuning, self.own_seed)?;
        for (at, trial) in self.trials.iter().enumerate() {
            tuner.begin(&trial.params, &trial.sampler);
            trial.outcome.iter().for_each(|outcome| tuner.end(at, outcome.clone()));
        }
        Ok(tuner)
    }
}

fn ended_trials(log: Read, prior: &Prior) -> Result<Vec<Tried>> {
    let mut earlier = Follower::default();
    earlier.follow(log, &prior.study, prior.version)?;
    Ok(earlier.trials.into_iter().filter(|trial| trial.outcome.is_some()).collect())
}
