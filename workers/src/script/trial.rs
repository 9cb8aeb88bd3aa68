//! A trial in a script, which asks for its parameters one at a time.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use graven_client::run::{Attempt, RunEnd};
use graven_domain::metric::{Metrics, check_key};
use graven_domain::run::{Description, Outcome, Says, Tags};
use graven_values::{Error, Parameter, Params, Range, Real, Result, Space, Value};
use jiff::Timestamp;

use super::Searcher;
use super::growth::{Asked, Witness};

pub struct Trial {
    pub(super) searcher: Arc<Searcher>,
    pub attempt: Attempt,
    pub(super) number: u64,
    /// If it was sampled ahead of the log, the journal's count of disturbances then.
    pub(super) foreseen: Option<u64>,
    /// What the log has as its parameters: at first, a whole point that the sampler offers.
    pub(super) recorded: Params,
    /// Whether those were queued or tried before, and so stand even outside the range asked for.
    pub(super) fixed: bool,
    pub warm_start: Option<String>,
    asked: Vec<Asked>,
    began: Instant,
    metrics: Metrics,
    step: i64,
    /// The position up to which the pruner has judged its reports, and what it said.
    judged: (u64, bool),
    ended: bool,
}

impl Trial {
    pub(super) fn new(searcher: &Arc<Searcher>, attempt: Attempt, number: u64, offered: Params) -> Self {
        Self {
            searcher: searcher.clone(),
            attempt,
            number,
            foreseen: None,
            recorded: offered,
            fixed: false,
            warm_start: None,
            asked: vec![],
            began: Instant::now(),
            metrics: Metrics::new(),
            step: 0,
            judged: (0, false),
            ended: false,
        }
    }

    /// A trial that was sampled ahead has its number once the log has it.
    pub fn number(&mut self) -> Result<u64> {
        if let Some(disturbances) = self.foreseen {
            let journal = &self.searcher.journal;
            journal.flush()?;
            if journal.disturbances() != disturbances {
                self.number = journal.client().run(self.attempt.run)?.number.unwrap_or(self.number);
            }
            self.foreseen = None;
        }
        Ok(self.number)
    }

    /// Whether `suggest` will give this parameter a value of its own, whatever is chosen.
    pub fn has(&self, name: &str) -> bool {
        self.fixed && self.recorded.contains_key(name) || self.asked.iter().any(|one| one.name == name)
    }

    /// `chosen` is from the user's own sampler.
    pub fn suggest(&mut self, name: String, range: Range, chosen: Option<Value>) -> Result<Value> {
        if let Some(before) = self.asked.iter().find(|one| one.name == name) {
            return Ok(before.value.clone());
        }
        self.check_open()?;
        let alone = Space::new(vec![Parameter::new(&name, range.clone())])?;
        let offered = self.recorded.get(&name);
        let value = match (offered.filter(|_| self.fixed), chosen) {
            (Some(value), _) if !matches!(range, Range::Choice { .. }) && value.number().is_some() => {
                range.admit(value).unwrap_or_else(|| value.clone())
            }
            (Some(value), _) => admitted(&alone, &name, value.clone())?,
            (None, Some(chosen)) => admitted(&alone, &name, chosen)?,
            (None, None) => {
                offered.and_then(|value| range.admit(value)).unwrap_or_else(|| self.draw(&name, &range))
            }
        };
        if offered != Some(&value) {
            self.revise(Description {
                params: Params::from([(name.clone(), value.clone())]),
                ..Description::default()
            })?;
        }
        self.asked.push(Asked { name, range, value: value.clone() });
        Ok(value)
    }

    fn draw(&self, name: &str, range: &Range) -> Value {
        let seed = self.searcher.seed.map_or(self.attempt.run.0, u64::to_le_bytes);
        graven_samplers::draw(range, &[&seed, &self.number.to_le_bytes(), name.as_bytes()].concat())
    }

    fn revise(&mut self, description: Description) -> Result<()> {
        let bytes = description.check()?;
        description.apply(&mut self.recorded);
        self.searcher.say(self, Says::Described(description), bytes)
    }

    pub fn tag(&mut self, tags: Tags) -> Result<()> {
        self.check_open()?;
        self.revise(Description { tags, ..Description::default() })
    }

    /// With no key, reports the objective.
    pub fn report(&mut self, key: Option<&str>, value: f64, step: Option<i64>) -> Result<()> {
        self.check_open()?;
        let objectives = &self.searcher.objectives;
        if key.is_none() && objectives.len() > 1 {
            return Err(Error::invalid("a trial with several objectives has no one value to report"));
        }
        let key = key.unwrap_or(&objectives[0].metric);
        check_key(key)?;
        self.step = step.unwrap_or(self.step);
        self.metrics.insert(key.to_owned(), Real(value));
        self.searcher.journal.report(self.attempt, self.step, [(key, value)].into_iter())
    }

    pub fn should_prune(&mut self) -> Result<bool> {
        if self.searcher.prunes && !self.judged.1 && !self.metrics.is_empty() {
            let position = self.searcher.journal.flush()?;
            self.judged = (position, self.searcher.journal.client().prunes(self.attempt.run, self.judged.0)?);
        }
        Ok(self.judged.1)
    }

    /// Whether `end` has nothing to wait for, if it is given no folder.
    pub fn ends_at_once(&self, outcome: &Outcome) -> bool {
        self.searcher.covers(&self.asked, &self.witness(outcome))
    }

    fn witness(&self, outcome: &Outcome) -> Witness {
        let params = self.asked.iter().map(|one| (one.name.clone(), one.value.clone())).collect();
        Witness { params, complete: *outcome == Outcome::Completed }
    }

    /// `values` has one for each objective, if it completed. What `folder` holds is its model.
    /// Returns the outcome as the study counts it.
    pub fn end(&mut self, outcome: Outcome, values: &[f64], folder: Option<&Path>) -> Result<Outcome> {
        self.check_open()?;
        let searcher = self.searcher.clone();
        for (objective, value) in searcher.objectives.iter().zip(values) {
            self.report(Some(&objective.metric), *value, None)?;
        }
        // One that was asked for in another process has told its parameters there.
        if !(self.fixed && self.asked.is_empty()) {
            let witness = self.witness(&outcome);
            let unused: Vec<_> =
                self.recorded.keys().filter(|name| !witness.params.contains_key(*name)).cloned().collect();
            if !unused.is_empty() {
                self.revise(Description { unused, ..Description::default() })?;
            }
            searcher.learn(&self.asked, witness, self.began.elapsed())?;
        }
        let outcome = searcher.judge(outcome, &self.metrics);
        self.ended = true;
        match folder.filter(|_| outcome == Outcome::Completed) {
            None => searcher.say(
                self,
                Says::Ended { outcome: outcome.clone(), usage: None, time: Timestamp::now() },
                0,
            )?,
            Some(folder) => {
                let client = searcher.fall_in_step()?;
                let files = Some(client.store_folder(folder)?);
                client.finish_run(self.attempt, &RunEnd { files, ..outcome.clone().into() })?;
            }
        }
        Ok(outcome)
    }

    /// Waits until the log has all of it.
    pub fn flush(&self) -> Result<()> {
        self.searcher.journal.flush()?;
        self.searcher.journal.check_accepted(self.attempt.run)
    }

    pub(super) fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    fn check_open(&self) -> Result<()> {
        if self.ended {
            return Err(Error::conflict(format!("trial {} has ended", self.number)));
        }
        Ok(())
    }
}

fn admitted(alone: &Space, name: &str, value: Value) -> Result<Value> {
    let given = Params::from([(name.to_owned(), value.clone())]);
    Ok(alone.conform(&given)?.remove(name).unwrap_or(value))
}
