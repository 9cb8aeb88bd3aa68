//! A run that a script keeps of itself.

use std::collections::HashMap;
use std::sync::Arc;

use graven_client::Lock;
use graven_client::run::Attempt;
use graven_domain::metric::check_key;
use graven_domain::run::{Description, Entry, Outcome, Says, Script};
use graven_host::OwnMeter;
use graven_values::{Error, Name, Params, Result, RunId};
use jiff::Timestamp;

use super::Journal;
use crate::Stop;

/// Keeps one call within one batch.
const MAX_POINTS: usize = 5_000;

pub struct Tracker {
    journal: Arc<Journal>,
    attempt: Attempt,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// For each metric, the step of a point that is given none.
    next_steps: HashMap<String, i64>,
    /// Only the process that started the run has one.
    meter: Option<OwnMeter>,
    ended: bool,
}

impl Tracker {
    pub fn start(
        journal: Arc<Journal>,
        name: Name,
        script: Script,
        description: Description,
    ) -> Result<Self> {
        let (bytes, tracker) = (description.check()?, Self::join(journal, RunId::random()));
        let Description { params, tags, .. } = description;
        tracker.state.lock().meter = Some(OwnMeter::start());
        tracker.say(Says::Started { name, params, script, time: Timestamp::now() }, bytes)?;
        if !tags.is_empty() {
            tracker.describe(Description { params: Params::new(), unused: vec![], tags })?;
        }
        Ok(tracker)
    }

    /// For a run that another process started.
    pub fn join(journal: Arc<Journal>, run: RunId) -> Self {
        Self { journal, attempt: Attempt { run, attempt: 1 }, state: Lock::default() }
    }

    pub fn attempt(&self) -> Attempt {
        self.attempt
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn log<K: AsRef<str>>(&self, step: Option<i64>, points: &[(K, f64)]) -> Result<()> {
        if points.len() > MAX_POINTS {
            return Err(Error::invalid(format!("at most {MAX_POINTS} metrics can be logged in one call")));
        }
        let points = points.iter().map(|(key, value)| (key.as_ref(), *value));
        points.clone().try_for_each(|(key, _)| check_key(key))?;
        let mut state = self.state.lock();
        self.check_open(&state)?;
        let next = |(key, _)| state.next_steps.get(key).copied();
        let step = step.or_else(|| points.clone().filter_map(next).max()).unwrap_or(0);
        for (key, _) in points.clone() {
            match state.next_steps.get_mut(key) {
                Some(next) => *next = step.saturating_add(1),
                None => drop(state.next_steps.insert(key.to_owned(), step.saturating_add(1))),
            }
        }
        self.journal.report(self.attempt, step, points)
    }

    pub fn describe(&self, description: Description) -> Result<()> {
        self.check_open(&self.state.lock())?;
        let bytes = description.check()?;
        self.say(Says::Described(description), bytes)
    }

    /// Does nothing the second time.
    pub fn end(&self, outcome: Outcome, stop: &Stop) -> Result<()> {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.ended, true) {
            return Ok(());
        }
        let usage = state.meter.take().map(OwnMeter::finish);
        drop(state);
        self.say(Says::Ended { outcome, usage, time: Timestamp::now() }, 0)?;
        self.journal.settle(stop)?;
        self.journal.check_accepted(self.attempt.run)
    }

    fn check_open(&self, state: &State) -> Result<()> {
        if state.ended {
            return Err(Error::conflict(format!("run {} has ended", self.attempt.run))
                .hint("log inside its `with` block, or start another run"));
        }
        Ok(())
    }

    fn say(&self, says: Says, bytes: usize) -> Result<()> {
        let Attempt { run, attempt } = self.attempt;
        self.journal.add(Entry { run, attempt, follows: None, says }, bytes)
    }
}
