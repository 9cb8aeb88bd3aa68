//! Testing learnwares on a user's labelled rows, on this machine.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use graven_client::Client;
use graven_client::market::{Island, Learnware, Tested, Wanted};
use graven_domain::market::learnware::Format;
use graven_domain::metric::Metrics;
use graven_learners::Predictions;

use graven_models::reuse::blend_weights;
use graven_models::{Predictor, Trust, score};
use graven_sketches::search::{Guide, rounds};
use graven_sketches::{Geometry, Scale, Sketch};
use graven_table::{Categories, Table};
use graven_values::{Code, Error, LearnwareId, Real, Result};
use parking_lot::Mutex;

use super::fetch;
use crate::scratch::Scratch;

/// The metrics of fewer rows would say little of a model, and much of a row.
pub const FEWEST_ROWS: usize = 5;
const MOST_ROWS: usize = 5_000;
/// All that a market is told of a test.
const SENT: [&str; 4] = ["error", "accuracy", "precision", "recall"];
/// Rounds that make up for learnwares that could not be run.
const SPARE_ROUNDS: usize = 3;
/// How many learnwares the market is asked to offer at a time. Only their sketches are fetched.
pub const OFFERED: u32 = 128;
/// With `DOUBTED_ROWS` labels, an error counts times its place among the sketches to this power.
const DOUBT: f64 = 0.03;
const DOUBTED_ROWS: f64 = 100.0;
/// A mixture is made of the best this many.
const BLENDED: usize = 10;
/// However many rows show it, less skill than this is not worth having.
const LEAST_SKILL: f64 = 0.02;

pub struct Outcome {
    pub about: Learnware,
    pub metrics: Metrics,
    predictions: Predictions,
}

pub struct Trial<'a> {
    market: &'a Client,
    rows: Table,
    target: &'a str,
    trust: Trust,
    threads: usize,
    /// The guide's, of every learnware that was offered.
    costs: HashMap<LearnwareId, f64>,
    pub outcomes: Vec<Outcome>,
    /// With why each could not be run.
    pub passed_over: Vec<(LearnwareId, Error)>,
}

pub fn labelled_rows(table: &Table, target: &str) -> Result<Vec<u32>> {
    let labels = table.column(target)?.categories();
    Ok((0..).zip(&labels.codes).filter(|(_, code)| **code != Categories::GAP).map(|(row, _)| row).collect())
}

/// At most `most` of the rows, from all over the table.
pub fn spaced(rows: &[u32], most: usize) -> Vec<u32> {
    let taken = rows.len().min(most);
    (0..taken).map(|at| rows[at * rows.len() / taken]).collect()
}

impl Outcome {
    pub fn skill(&self) -> f64 {
        self.metrics["skill"].0
    }

    fn report(&self) -> Tested {
        let rounded = |value: f64| Real(format!("{value:.2e}").parse().unwrap_or(value));
        let sent =
            self.metrics.iter().filter(|(name, value)| SENT.contains(&name.as_str()) && value.0.is_finite());
        let metrics = sent.map(|(name, value)| (name.clone(), rounded(value.0))).collect();
        Tested { learnware: self.about.learnware, metrics }
    }
}

impl<'a> Trial<'a> {
    pub fn new(market: &'a Client, labelled: &Table, target: &'a str, trust: Trust, threads: usize) -> Self {
        let rows = labelled.take(&spaced(&Vec::from_iter(0..labelled.rows() as u32), MOST_ROWS));
        Self {
            market,
            rows,
            target,
            trust,
            threads,
            costs: HashMap::new(),
            outcomes: Vec::new(),
            passed_over: Vec::new(),
        }
    }

    /// Tests the most promising of what the market offers, round after round.
    pub fn follow_anchors(&mut self, wanted: &Wanted, island: &Island) -> Result<()> {
        let mut due = 0;
        for count in rounds(island.members as usize).into_iter().chain([0; SPARE_ROUNDS]) {
            due += count;
            if due <= self.outcomes.len() {
                continue;
            }
            let unrun =
                self.passed_over.iter().map(|(id, _)| Tested { learnware: *id, metrics: Metrics::new() });
            let tested: Vec<_> = self.outcomes.iter().map(Outcome::report).chain(unrun).collect();
            let offered = self.market.anchors(wanted, island.island, &tested, OFFERED)?;
            if offered.is_empty() {
                break;
            }
            self.test_best(offered, due - self.outcomes.len(), island)?;
        }
        Ok(())
    }

    /// Tests the `count` whose sketches promise most, and puts the best of all so far first.
    pub fn test_best(&mut self, mut offered: Vec<Learnware>, count: usize, island: &Island) -> Result<()> {
        let geometry = Geometry::new(&island.layout, &Scale::decode(&island.scale.0, &island.layout)?);
        let guide = Guide::new(&geometry, &self.rows, self.target)?;
        let new: Vec<_> =
            offered.iter().map(|one| one.learnware).filter(|id| !self.costs.contains_key(id)).collect();
        for (id, sketch) in self.market.sketches(&new)? {
            self.costs.insert(id, guide.cost(&Sketch::decode(&sketch.0, &island.layout)?));
        }
        let costs = self.costs.clone();
        let cost = |about: &Learnware| costs.get(&about.learnware).copied().unwrap_or(f64::INFINITY);
        offered.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        self.test(&offered[..count.min(offered.len())])?;

        self.outcomes.sort_by(|a, b| cost(&a.about).total_cmp(&cost(&b.about)));
        // A few labels cannot tell close models apart, so there the sketches' order has a say.
        let doubt = DOUBT * (DOUBTED_ROWS / self.rows.rows() as f64).sqrt();
        let weighed = |(outcome, place): (Outcome, u32)| {
            (outcome.metrics["error"].0 * f64::from(place).powf(doubt), outcome)
        };
        let mut ranked: Vec<_> = self.outcomes.drain(..).zip(1..).map(weighed).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.outcomes.extend(ranked.into_iter().map(|(_, outcome)| outcome));
        Ok(())
    }

    fn test(&mut self, offered: &[Learnware]) -> Result<()> {
        let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            let queue = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for at in queue.take_while(|at| *at < offered.len()) {
                let result = self.run(&offered[at]);
                done.lock().push((at, result));
            }
        };
        thread::scope(|scope| {
            (0..self.threads.clamp(1, offered.len().max(1))).for_each(|_| drop(scope.spawn(work)))
        });
        let mut done = done.into_inner();
        done.sort_by_key(|(at, _)| *at);
        for (at, result) in done {
            match result {
                Ok(outcome) => self.outcomes.push(outcome),
                Err(error) if matches!(error.code, Code::Unavailable | Code::Unauthenticated) => {
                    return Err(error);
                }
                Err(error) => self.passed_over.push((offered[at].learnware, error)),
            }
        }
        Ok(())
    }

    fn run(&self, about: &Learnware) -> Result<Outcome> {
        if about.format == Format::Command && !self.trust.commands {
            return Err(
                Error::invalid("it runs a command").hint("pass --allow-commands if you trust its owner")
            );
        }
        for need in &about.needs {
            if self.rows.column(need).map_err(|error| Error { hint: None, ..error })?.name() == self.target {
                return Err(Error::invalid("it reads the target"));
            }
        }
        let folder = Scratch::new()?;
        fetch(self.market, about.learnware, about, folder.path())?;
        // Whatever its listing says, a model is not shown the answers.
        let inputs: Vec<_> = about.needs.iter().map(String::as_str).collect();
        let inputs = if inputs.is_empty() {
            Err(Error::invalid("it reads no column"))
        } else {
            self.rows.select(&inputs)
        };
        let predictions = Predictor::open(folder.path(), self.trust)?.predict(&inputs?, 1)?;
        let metrics = score(&predictions, &self.rows, self.target)?;
        if !metrics["error"].0.is_finite() {
            return Err(Error::invalid("its error is too large to measure"));
        }
        Ok(Outcome { about: about.clone(), metrics, predictions })
    }

    /// Whether the first beats one prediction for all rows by more than chance would.
    pub fn fits_well(&self) -> bool {
        let chance = (self.rows.rows() as f64).sqrt().recip();
        self.outcomes.first().is_some_and(|best| best.skill() > chance.max(LEAST_SKILL))
    }

    pub fn mixture(&self) -> Result<Vec<(LearnwareId, f64)>> {
        let Some(first) = self.outcomes.first() else { return Ok(Vec::new()) };
        let kind = |outcome: &Outcome| std::mem::discriminant(&outcome.predictions);
        let best: Vec<_> =
            self.outcomes.iter().filter(|outcome| kind(outcome) == kind(first)).take(BLENDED).collect();
        let predictions: Vec<_> = best.iter().map(|outcome| outcome.predictions.clone()).collect();
        let weights = blend_weights(&predictions, &self.rows, self.target)?;
        Ok(best.iter().map(|outcome| outcome.about.learnware).zip(weights).collect())
    }
}
