//! The search for a model: a constant, a fixed portfolio, sampled settings with the time left, and
//! an ensemble of the best. The caller pulls each trial, so that it can record it.

mod clock;
mod ensemble;
mod fold;
mod plan;
mod portfolio;
mod refit;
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
use ensemble::{Members, Selection};
use fold::Fold;
use plan::{FIRST_SHARE, Plan};
use refit::Refit;
use settings::Settings;
use trial::{Candidate, Trial};

/// Without a number of trials, the search ends after this many, or this many without a better one.
const MAX_TRIALS: usize = 200;
const MAX_FRUITLESS_TRIALS: usize = 50;
/// The ensemble chooses from this many of the best trials.
const KEPT: usize = 16;
/// Time is kept to deliver an ensemble of this many.
const EXPECTED_MEMBERS: usize = 4;
/// No member joins an ensemble of this size.
const MAX_BYTES: usize = 8 << 20;
const MIN_ROWS: usize = 4;
const SLOWEST_PORTFOLIO_RATE: f64 = 0.04;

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
    max_trials: Option<usize>,
    plan: Plan,
    folds: Vec<Fold>,
    /// Of the validation rows, fold after fold.
    truth: Vec<f64>,
    labels: Vec<f32>,
    /// The constant model's margins for those rows.
    baseline: Frame,
    proposed: usize,
    /// The boosters that were run, and how many had been when the best so far came.
    boosters: usize,
    best_at: usize,
    /// The first booster's seconds times its learning rate, which other rates roughly share.
    effort: f64,
    out_of_time: bool,
    /// The best first, with their losses.
    candidates: Vec<Candidate>,
    losses: Vec<f64>,
    members: Members,
    /// The size of the finished model, which has yet to be stored.
    finished_bytes: usize,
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
            max_trials,
            plan,
            folds,
            truth: gather(&problem.truth, &rows),
            labels: problem.labels(&rows),
            baseline: Frame::repeat(&constant, rows.len()),
            proposed: 0,
            boosters: 0,
            best_at: 0,
            effort: 0.0,
            out_of_time: false,
            candidates: Vec::new(),
            losses: Vec::new(),
            members: Vec::new(),
            finished_bytes: 0,
        }
    }

    /// `None` when it is time to stop. There is always a first trial, however late it is.
    #[expect(clippy::should_implement_trait, reason = "it takes turns with `run`, so it is no iterator")]
    pub fn next(&mut self) -> Option<Proposal> {
        let can_boost =
            self.can_boost() && !self.out_of_time && self.trial_clock().left() > self.least_useful_seconds();
        // A single trial is better spent on a booster than on the baseline.
        let settings = if self.proposed == 0 && !(can_boost && self.max_trials == Some(1)) {
            Some(Settings::Constant)
        } else if !can_boost || self.has_tried_enough() {
            return None;
        } else {
            (self.boosters < portfolio::LEN)
                .then(|| portfolio::entry(self.boosters, self.plan.fold_rows(), self.learning_rate()))
        };
        self.proposed += 1;
        Some(settings.map_or(Proposal::Sampled, |settings| Proposal::Fixed(settings.to_params(&self.space))))
    }

    /// `None` if time cut the trial short. Only the first booster takes its time limit as a reason
    /// to stop early instead: it trains every fold, and has no other booster to be ranked against.
    pub fn run(&mut self, params: &Params) -> Result<Option<Score>> {
        let (boosting, encoding) = match Settings::from_params(params, &self.space)? {
            Settings::Boosted(boosting, encoding) if self.can_boost() => (boosting, encoding),
            _ => return Ok(Some(self.score(&self.baseline, 0))),
        };
        let (started, first) = (Instant::now(), self.boosters == 0);
        let seed = self.problem.seed.wrapping_add(self.boosters as u64 * 1_000);
        let trial =
            Trial { problem: self.problem, folds: &self.folds, boosting, encoding, seed, shares_time: first };
        let candidate = trial.run(&self.trial_clock())?;
        self.boosters += 1;
        if first {
            self.effort = started.elapsed().as_secs_f64() * boosting.learning_rate;
        }
        self.out_of_time = candidate.as_ref().is_none_or(|candidate| candidate.cut_short);
        let Some(candidate) = candidate else { return Ok(None) };
        let score = (first || !candidate.cut_short).then(|| self.score(&candidate.margins, candidate.rounds));
        self.keep(candidate);
        Ok(score)
    }

    /// The ensemble, which has not seen the held-out rows.
    pub fn finish(&mut self) -> Result<Model> {
        let selection = Selection {
            candidates: &self.candidates,
            labels: &self.labels,
            baseline: &self.baseline,
            loss: self.problem.loss,
            threads: self.problem.threads,
        };
        let seconds = self.clock.left();
        self.members = selection.choose(&self.clock.within(0.15 * seconds), |members| {
            let members: Vec<_> = members.iter().map(|at| &self.candidates[*at]).collect();
            let bytes: usize = members.iter().map(|member| refit::bytes(member)).sum();
            bytes <= MAX_BYTES && self.refitter().seconds_to_deliver(&members) <= seconds
        });
        self.finished_bytes = self.members.iter().map(|(at, _)| refit::bytes(&self.candidates[*at])).sum();
        if self.members.is_empty() {
            return Ok(self.constant_model(self.problem.training_rows()));
        }
        let (mut graph, mut parts) = (Graph::default(), Vec::new());
        for (at, weight) in &self.members {
            let folds = &self.candidates[*at].folds;
            parts.extend(folds.iter().map(|fold| (fold.add_to(&mut graph), weight / folds.len() as f32)));
        }
        graph.add(Operator::Blend(parts));
        Ok(self.model(graph))
    }

    /// The finished ensemble, trained again with the held-out rows too. `None` if those came from a
    /// validation table, or there is no time.
    pub fn refit(&mut self) -> Result<Option<Model>> {
        let clock = self.clock.sparing(refit::seconds_to_store(self.finished_bytes));
        if !self.problem.can_refit() || clock.left() == 0.0 {
            return Ok(None);
        }
        if self.members.is_empty() {
            return Ok(Some(self.constant_model(self.problem.truth.len())));
        }
        let members: Vec<_> =
            self.members.iter().map(|(at, weight)| (&self.candidates[*at], *weight)).collect();
        Ok(self.refitter().run(&members, &clock)?.map(|graph| self.model(graph)))
    }

    fn can_boost(&self) -> bool {
        self.problem.features.is_some() && self.problem.training_rows() >= MIN_ROWS
    }

    fn has_tried_enough(&self) -> bool {
        match self.max_trials {
            Some(trials) => self.proposed >= trials,
            None => self.proposed >= MAX_TRIALS || self.boosters >= self.best_at + MAX_FRUITLESS_TRIALS,
        }
    }

    /// Runs out when the next trial must be over.
    fn trial_clock(&self) -> Clock {
        if self.boosters == 0 {
            return self.clock.within(self.budget * if self.problem.can_refit() { FIRST_SHARE } else { 0.7 });
        }
        let best: Vec<_> = self.candidates.iter().take(EXPECTED_MEMBERS).collect();
        let choosing = (self.baseline.values.len() * self.candidates.len()) as f64 * 1e-7;
        let least = self.refitter().seconds_to_deliver(&best[..best.len().min(1)]);
        self.clock
            .sparing(choosing + self.refitter().seconds_to_deliver(&best).min(0.6 * self.budget).max(least))
    }

    /// A trial with less time than this would hardly get anywhere.
    fn least_useful_seconds(&self) -> f64 {
        if self.boosters == 0 {
            plan::seconds_to_prepare(self.problem, self.plan.fold_rows())
        } else {
            self.effort / 0.25
        }
    }

    /// As slow, and so as accurate, as leaves time for the rest of the portfolio.
    fn learning_rate(&self) -> f64 {
        let first = self.plan.first_learning_rate;
        if self.boosters == 0 {
            return first;
        }
        let trials = (portfolio::LEN - self.boosters) as f64;
        let rate = |trials: f64| trials * 1.5 * self.effort / self.trial_clock().left();
        rate(trials).clamp(SLOWEST_PORTFOLIO_RATE, 0.15).max(rate(1.0)).min(settings::MAX_LEARNING_RATE)
    }

    fn score(&self, margins: &Frame, rounds: usize) -> Score {
        let value =
            self.problem.metric().score(&self.problem.target.predictions(&margins.values), &self.truth);
        Score { value, extra: vec![("rounds".to_owned(), rounds as f64)] }
    }

    fn keep(&mut self, candidate: Candidate) {
        let loss = self.problem.loss.mean(&candidate.margins, &self.labels);
        let rank = self.losses.partition_point(|better| *better <= loss);
        if rank == 0 {
            self.best_at = self.boosters;
        }
        self.losses.insert(rank, loss);
        self.candidates.insert(rank, candidate);
        self.losses.truncate(KEPT);
        self.candidates.truncate(KEPT);
        self.members.clear();
    }

    fn refitter(&self) -> Refit<'a> {
        Refit { problem: self.problem, fold_rows: self.plan.fold_rows() }
    }

    fn constant_model(&self, rows: usize) -> Model {
        let mut graph = Graph::default();
        graph.add(Operator::Constant(self.problem.constant(rows)));
        self.model(graph)
    }

    fn model(&self, graph: Graph) -> Model {
        Model::new(&self.problem.target, &self.problem.readers, graph)
    }
}
