//! The search for a model: a constant, a fixed portfolio, sampled settings with the time left, and
//! an ensemble of the best. The caller pulls each trial, so that it can record it.

mod clock;
mod cost;
mod ensemble;
mod fold;
mod plan;
mod portfolio;
mod refit;
mod schedule;
mod shortlist;
mod trial;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use graven_values::{Params, Result};

use crate::frame::{Frame, gather};
use crate::model::Member;
use crate::model::graph::{Graph, Operator};
use crate::operators::settings::Settings;
use crate::{Model, Problem};
use clock::Clock;
use cost::Cost;
use ensemble::{Ensemble, Selection};
use fold::Fold;
use plan::Plan;
use refit::{Part, Refit};
use schedule::{Outcome, Schedule};
use trial::{Candidate, Trial};

/// Time is kept to deliver an ensemble of this many.
const EXPECTED_MEMBERS: usize = 4;
/// No member joins an ensemble of this size.
const MAX_BYTES: usize = 8 << 20;
const MIN_ROWS: usize = 4;
/// No learner is tried on a smaller sample.
const MIN_SAMPLE: usize = 100;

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
    clock: Clock,
    /// The seconds that there were at the start.
    budget: f64,
    first_seconds: f64,
    schedule: Schedule<'a>,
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
            clock: clock.sparing((0.015 * budget + 0.005).min(0.2)),
            budget,
            first_seconds: plan.first_seconds,
            schedule: Schedule::new(&problem.menu, max_trials, budget, &plan),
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
        let (seconds, can_learn) = (clock.left(), self.can_learn() && clock.left() > preparing);
        let (problem, folds) = (self.problem, &self.folds);
        // A known setting is worth its place only on a fair part of the rows.
        let fits = |schedule: &Schedule, params: &Params| {
            let Ok(Some(settings)) = problem.menu.settings(params) else { return false };
            let allowed = schedule.allowance(&settings.name, seconds);
            let rows = affordable_rows(problem, folds, &settings, allowed);
            rows.is_some_and(|rows| 2 * rows >= folds[0].training().len() || allowed == seconds)
        };
        self.schedule.next(can_learn, seconds, fits)
    }

    /// `None` if time cut the trial short. Only the first learner takes its time limit as a reason
    /// to stop early instead: it trains every fold, and has no other to be ranked against.
    pub fn run(&mut self, params: &Params) -> Result<Option<Score>> {
        let Some(settings) = self.problem.menu.settings(params)?.filter(|_| self.can_learn()) else {
            return Ok(Some(self.score(&self.baseline, 0)));
        };
        let (started, first) = (Instant::now(), self.candidates.is_empty());
        let mut candidate = self.train(&settings, first)?;
        let whole = candidate.as_ref().is_some_and(|candidate| !candidate.cut_short);
        let ranked = candidate.as_ref().filter(|_| whole || first);
        let score = ranked.map(|candidate| self.score(&candidate.margins, candidate.rounds));
        let promising = candidate.as_mut().is_some_and(|one| {
            one.promising = shortlist::is_promising(&self.candidates, one, self.problem.loss, &self.labels);
            one.promising
        });
        // The ensemble may still use a trial that was cut short, since it judges by margins alone.
        let best = candidate.is_some_and(|candidate| shortlist::keep(&mut self.candidates, candidate) == 0);
        self.ensemble = Ensemble::default();
        let seconds = started.elapsed().as_secs_f64();
        self.schedule.record(&settings, &Outcome { seconds, whole, best, promising });
        Ok(score)
    }

    fn train(&self, settings: &Settings, first: bool) -> Result<Option<Candidate>> {
        let (problem, folds, mut clock) = (self.problem, self.folds.as_slice(), self.trial_clock());
        let allowed = self.schedule.allowance(&settings.name, clock.left());
        let Some(rows) = affordable_rows(problem, folds, settings, allowed) else { return Ok(None) };
        if !settings.learner.boosts() {
            // The guess at its cost may be low, but boosting is not to pay much for that.
            clock = clock.within(1.5 * allowed);
        }
        let seed = problem.seed.wrapping_add(self.schedule.trials() as u64 * 1_000);
        let shares_time = (first || !settings.learner.boosts()) && !settings.learner.is_own();
        Trial { problem, folds, settings, rows, seed, shares_time }.run(&clock, &self.labels)
    }

    /// The ensemble, which has not seen the held-out rows.
    pub fn finish(&mut self) -> Result<Model> {
        let selection = Selection {
            candidates: &self.candidates,
            labels: &self.labels,
            baseline: &self.baseline,
            trials: self.schedule.trials(),
            loss: self.problem.loss,
            threads: self.problem.threads,
        };
        let seconds = self.clock.left();
        self.ensemble = selection.choose(&self.clock.within(0.15 * seconds), |members| {
            let members: Vec<_> = members.iter().map(|at| &self.candidates[*at]).collect();
            let bytes: usize = members.iter().map(|member| refit::bytes(member)).sum();
            bytes <= MAX_BYTES && self.refit.seconds_to_deliver(&members) <= seconds
        });
        let parts = self.members().into_iter().enumerate().flat_map(|(at, (member, weight))| {
            member.folds.iter().map(move |fold| (fold.clone(), at, weight / member.folds.len() as f32))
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

    fn can_learn(&self) -> bool {
        self.problem.features.is_some() && self.problem.training_rows() >= MIN_ROWS
    }

    /// Runs out when the next trial must be over.
    fn trial_clock(&self) -> Clock {
        if self.candidates.is_empty() {
            return self.clock.within(self.first_seconds);
        }
        let best: Vec<_> =
            self.candidates.iter().filter(|one| one.promising).take(EXPECTED_MEMBERS).collect();
        let choosing = (self.baseline.values.len() * self.candidates.len()) as f64 * 1e-7;
        let least = self.refit.seconds_to_deliver(&best[..best.len().min(1)]);
        self.clock.sparing(choosing + self.refit.seconds_to_deliver(&best).min(0.6 * self.budget).max(least))
    }

    fn score(&self, margins: &Frame, rounds: usize) -> Score {
        let value =
            self.problem.metric().score(&self.problem.target.predictions(&margins.values), &self.truth);
        Score { value, extra: vec![("rounds".to_owned(), rounds as f64)] }
    }

    fn members(&self) -> Vec<(&Candidate, f32)> {
        self.ensemble.members.iter().map(|(at, weight)| (&self.candidates[*at], *weight)).collect()
    }

    /// Blends the parts with the constant of the problem's first `rows`.
    fn model(&self, parts: &[Part], rows: usize) -> Model {
        let mut graph = Graph::default();
        let constant = graph.add(Operator::Constant(self.problem.constant(rows)));
        let (mut members, mut inputs) = (Vec::new(), Vec::new());
        for (at, (candidate, _)) in self.members().into_iter().enumerate() {
            let mut member =
                Member { pipeline: candidate.settings.text.clone(), weight: 0.0, outputs: Vec::new() };
            for (fitted, _, weight) in parts.iter().filter(|part| part.1 == at) {
                let output = fitted.add_to(&mut graph);
                inputs.push((output, weight * candidate.gain));
                member.outputs.push(output);
                member.weight += weight;
            }
            members.extend((!member.outputs.is_empty()).then_some(member));
        }
        if !inputs.is_empty() {
            inputs.push((constant, self.ensemble.constant_weight));
            graph.add(Operator::Blend(inputs));
        }
        Model::new(
            &self.problem.target,
            &self.problem.readers,
            graph,
            members,
            rows == self.problem.truth.len(),
        )
    }
}

/// The most rows of each fold that a trial can learn from in `seconds`. The plan has sized them for boosting.
fn affordable_rows(problem: &Problem, folds: &[Fold], settings: &Settings, seconds: f64) -> Option<usize> {
    let all = folds.iter().map(|fold| fold.training().len()).max()?;
    let turns = folds.len().div_ceil(problem.concurrency) as f64;
    let halves = std::iter::successors(Some(all), |rows| Some(rows / 2).filter(|rows| *rows >= MIN_SAMPLE));
    let mut costs = halves.map(|rows| Cost::new(problem, settings, rows));
    let fits = |cost: &Cost| {
        settings.learner.boosts() || turns * cost.of_fold(folds[0].validation().len()) <= seconds
    };
    costs.find(fits).map(|cost| cost.size.rows)
}
