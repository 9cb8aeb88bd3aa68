//! The search for a model: a constant, a fixed portfolio, sampled settings with the time left, and
//! an ensemble of the best. The caller pulls each trial, so that it can record it.

mod clock;
mod ensemble;
mod fold;
mod plan;
mod portfolio;
mod refit;
mod schedule;
pub(crate) mod settings;
mod trial;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use graven_values::{Params, Result, Space};

use crate::frame::{Frame, gather};
use crate::model::graph::{Graph, Operator};
use crate::{Model, Problem};
use clock::Clock;
use ensemble::{Ensemble, Selection};
use fold::{Fitted, Fold};
use plan::Plan;
use refit::Refit;
use schedule::{Outcome, Schedule, Step};
use settings::Settings;
use trial::{Candidate, Trial};

/// The ensemble chooses from this many of the best trials.
const KEPT: usize = 16;
/// Time is kept to deliver an ensemble of this many.
const EXPECTED_MEMBERS: usize = 4;
/// No member joins an ensemble of this size.
const MAX_BYTES: usize = 8 << 20;
const MIN_ROWS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Proposal {
    /// A point of the problem's space.
    Fixed(Params),
    /// Any point that a sampler picks.
    Sampled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The problem's metric on the validation rows, which are the same for every trial.
    pub value: f64,
    pub extra: Vec<(String, f64)>,
}

pub struct Search<'a> {
    problem: &'a Problem,
    space: Space,
    clock: Clock,
    /// The seconds that there were at the start.
    budget: f64,
    first_seconds: f64,
    schedule: Schedule,
    refit: Refit<'a>,
    folds: Vec<Fold>,
    /// Of the validation rows, fold after fold.
    truth: Vec<f64>,
    labels: Vec<f32>,
    /// The constant model's margins for those rows.
    baseline: Frame,
    /// The best first.
    candidates: Vec<Candidate>,
    ensemble: Ensemble,
}

impl<'a> Search<'a> {
    /// By `deadline` the trials, `finish`, the evaluation, `refit` and storing are all to be over.
    pub fn new(
        problem: &'a Problem,
        deadline: Instant,
        max_trials: Option<usize>,
        cancel: Arc<AtomicBool>,
    ) -> Self {
        let clock = Clock::new(deadline, cancel);
        let budget = clock.left();
        let plan = Plan::new(problem, budget);
        let folds: Vec<_> =
            (0..plan.folds).map(|at| Fold::new(plan.training(at), plan.validation(at))).collect();
        let rows: Vec<u32> = folds.iter().flat_map(Fold::validation).copied().collect();
        let constant = problem.constant(problem.training_rows());
        Self {
            problem,
            space: problem.space(),
            clock: clock.sparing((0.015 * budget + 0.005).min(0.2)),
            budget,
            first_seconds: plan.first_seconds,
            schedule: Schedule::new(max_trials, plan.fold_rows(), plan.first_learning_rate),
            refit: Refit { problem, fold_rows: plan.fold_rows() },
            folds,
            truth: gather(&problem.truth, &rows),
            labels: problem.labels(&rows),
            baseline: Frame::repeat(&constant, rows.len()),
            candidates: Vec::new(),
            ensemble: Ensemble::default(),
        }
    }

    /// `None` when it is time to stop. There is always a first trial, however late it is.
    #[expect(clippy::should_implement_trait, reason = "it takes turns with `run`, so it is no iterator")]
    pub fn next(&mut self) -> Option<Proposal> {
        let clock = self.trial_clock();
        let preparing = if self.candidates.is_empty() {
            plan::seconds_to_prepare(self.problem, self.refit.fold_rows)
        } else {
            0.0
        };
        Some(match self.schedule.next(self.can_boost() && clock.left() > preparing, &clock)? {
            Step::Fixed(settings) => Proposal::Fixed(settings.to_params(&self.space)),
            Step::Sampled => Proposal::Sampled,
        })
    }

    /// `None` if time cut the trial short. Only the first booster takes its time limit as a reason
    /// to stop early instead: it trains every fold, and has no other booster to be ranked against.
    pub fn run(&mut self, params: &Params) -> Result<Option<Score>> {
        let (boosting, encoding) = match Settings::from_params(params, &self.space)? {
            Settings::Boosted(boosting, encoding) if self.can_boost() => (boosting, encoding),
            _ => return Ok(Some(self.score(&self.baseline, 0))),
        };
        let (started, first) = (Instant::now(), self.schedule.boosters() == 0);
        let seed = self.problem.seed.wrapping_add(self.schedule.boosters() as u64 * 1_000);
        let trial =
            Trial { problem: self.problem, folds: &self.folds, boosting, encoding, seed, shares_time: first };
        let candidate = trial.run(&self.trial_clock(), &self.labels)?;
        let whole = candidate.as_ref().is_some_and(|candidate| !candidate.cut_short);
        let ranked = candidate.as_ref().filter(|_| whole || first);
        let score = ranked.map(|candidate| self.score(&candidate.margins, candidate.rounds));
        // The ensemble may still use a trial that was cut short, since it judges by margins alone.
        let best = candidate.is_some_and(|candidate| self.keep(candidate) == 0);
        let (seconds, learning_rate) = (started.elapsed().as_secs_f64(), boosting.learning_rate);
        self.schedule.record(&Outcome { seconds, learning_rate, whole, best });
        Ok(score)
    }

    /// The ensemble, which has not seen the held-out rows.
    pub fn finish(&mut self) -> Result<Model> {
        let selection = Selection {
            candidates: &self.candidates,
            labels: &self.labels,
            baseline: &self.baseline,
            trials: self.schedule.boosters(),
            loss: self.problem.loss,
            threads: self.problem.threads,
        };
        let seconds = self.clock.left();
        self.ensemble = selection.choose(&self.clock.within(0.15 * seconds), |members| {
            let members: Vec<_> = members.iter().map(|at| &self.candidates[*at]).collect();
            let bytes: usize = members.iter().map(|member| refit::bytes(member)).sum();
            bytes <= MAX_BYTES && self.refit.seconds_to_deliver(&members) <= seconds
        });
        let parts = self.members().into_iter().flat_map(|(member, weight)| {
            member.folds.iter().map(move |fold| (fold.clone(), weight / member.folds.len() as f32))
        });
        Ok(self.model(&parts.collect::<Vec<_>>(), self.problem.training_rows()))
    }

    /// The finished ensemble, trained again with the held-out rows too. `None` if those came from a
    /// validation table, or there is no time.
    pub fn refit(&mut self) -> Result<Option<Model>> {
        let members = self.members();
        // The finished model has yet to be stored too.
        let bytes = members.iter().map(|(member, _)| refit::bytes(member)).sum();
        let clock = self.clock.sparing(refit::seconds_to_store(bytes));
        if !self.problem.can_refit() || clock.left() == 0.0 {
            return Ok(None);
        }
        let parts = if members.is_empty() { Some(Vec::new()) } else { self.refit.run(&members, &clock)? };
        Ok(parts.map(|parts| self.model(&parts, self.problem.truth.len())))
    }

    fn can_boost(&self) -> bool {
        self.problem.features.is_some() && self.problem.training_rows() >= MIN_ROWS
    }

    /// Runs out when the next trial must be over.
    fn trial_clock(&self) -> Clock {
        if self.schedule.boosters() == 0 {
            return self.clock.within(self.first_seconds);
        }
        let best: Vec<_> = self.candidates.iter().take(EXPECTED_MEMBERS).collect();
        let choosing = (self.baseline.values.len() * self.candidates.len()) as f64 * 1e-7;
        let least = self.refit.seconds_to_deliver(&best[..best.len().min(1)]);
        self.clock.sparing(choosing + self.refit.seconds_to_deliver(&best).min(0.6 * self.budget).max(least))
    }

    fn score(&self, margins: &Frame, rounds: usize) -> Score {
        let value =
            self.problem.metric().score(&self.problem.target.predictions(&margins.values), &self.truth);
        Score { value, extra: vec![("rounds".to_owned(), rounds as f64)] }
    }

    /// Returns the candidate's rank.
    fn keep(&mut self, candidate: Candidate) -> usize {
        let rank = self.candidates.partition_point(|better| better.loss <= candidate.loss);
        self.candidates.insert(rank, candidate);
        self.candidates.truncate(KEPT);
        self.ensemble = Ensemble::default();
        rank
    }

    fn members(&self) -> Vec<(&Candidate, f32)> {
        self.ensemble.members.iter().map(|(at, weight)| (&self.candidates[*at], *weight)).collect()
    }

    /// Blends the parts with the constant of the problem's first `rows`.
    fn model(&self, parts: &[(Fitted, f32)], rows: usize) -> Model {
        let mut graph = Graph::default();
        let constant = graph.add(Operator::Constant(self.problem.constant(rows)));
        if !parts.is_empty() {
            let mut inputs: Vec<_> =
                parts.iter().map(|(part, weight)| (part.add_to(&mut graph), *weight)).collect();
            inputs.push((constant, self.ensemble.constant_weight));
            graph.add(Operator::Blend(inputs));
        }
        Model::new(&self.problem.target, &self.problem.readers, graph, rows == self.problem.truth.len())
    }
}
