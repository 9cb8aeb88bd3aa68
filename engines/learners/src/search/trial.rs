//! Trains one pipeline on every fold, and predicts each fold's validation rows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_values::Result;

use super::clock::{Clock, Pace};
use super::cost::Cost;
use super::fold::{Fitted, Fold, Prepared};
use crate::frame::Frame;
use crate::learner::{Grown, Job};
use crate::metric::mean;
use crate::operators::settings::Settings;
use crate::{Problem, parallel};

/// A fall in loss counts as progress from this share, over the root of the validation rows. Less
/// than that is lost in their noise, and only makes the model larger.
const PROGRESS: f64 = 0.03;
/// The share of a trial's time that is kept for predicting the validation rows.
const PREDICTING_SHARE: f64 = 0.04;
/// What the margins of a learner that counts votes may be multiplied by.
const GAINS: [f32; 6] = [1.0, 0.8, 1.2, 1.5, 2.0, 2.6];

/// A trained pipeline, which the ensemble may choose.
pub struct Candidate {
    pub settings: Settings,
    pub folds: Vec<Fitted>,
    /// For the validation rows, fold after fold, times `gain`.
    pub margins: Frame,
    pub gain: f32,
    pub loss: f64,
    /// That each fold learned from.
    pub rows: usize,
    pub rounds: usize,
    /// Whether time ran out while the loss was still falling.
    pub cut_short: bool,
    /// Whether the ensemble is likely to want it.
    pub promising: bool,
    /// Measured, in seconds of one thread: a round of training on one fold.
    pub round_cost: f64,
    /// Likewise: one fold's prediction for one row.
    pub row_cost: f64,
}

pub struct Trial<'a> {
    pub problem: &'a Problem,
    pub folds: &'a [Fold],
    pub settings: &'a Settings,
    /// The most that a fold learns from.
    pub rows: usize,
    pub seed: u64,
    /// Whether each fold stops at its share of the time, so that all are sure to be trained.
    pub shares_time: bool,
}

struct Trained {
    prepared: Arc<Prepared>,
    grown: Grown,
    losses: Vec<f64>,
    ran_out: bool,
    round_cost: f64,
}

impl Trial<'_> {
    /// `labels` are those of the validation rows. `None` if time ran out before some fold had started.
    pub fn run(&self, clock: &Clock, labels: &[f32]) -> Result<Option<Candidate>> {
        let (at_once, folds) = (self.problem.concurrency, self.folds.len());
        let cost = Cost::new(self.problem, self.settings, self.rows);
        let predicting = cost.row * labels.len() as f64 / at_once.min(folds) as f64;
        let clock = clock.sparing(predicting.max(clock.left() * PREDICTING_SHARE));
        let trained = parallel::map(at_once, folds, |fold| {
            let turns = if self.shares_time { (folds - fold).div_ceil(at_once) } else { 1 };
            self.train(fold, cost, &clock.within(clock.left() / turns as f64))
        });
        match trained.into_iter().collect::<Result<Option<Vec<_>>>>()? {
            Some(trained) if !clock.cancelled() => self.validate(trained, cost, labels),
            _ => Ok(None),
        }
    }

    fn train(&self, at: usize, cost: Cost, clock: &Clock) -> Result<Option<Trained>> {
        let (problem, fold, learner) = (self.problem, &self.folds[at], &self.settings.learner);
        if clock.left() <= if fold.is_prepared(self.settings) { 0.0 } else { cost.preparing } {
            return Ok(None);
        }
        let prepared = fold.prepared(problem, self.settings, cost.size.rows)?;
        let threads = problem.threads / self.folds.len().min(problem.concurrency);
        let job = Job {
            training: &prepared.training,
            validation: prepared.validation.as_ref().map(|(rows, _)| rows),
            loss: problem.loss,
            rounds: learner.most_rounds(cost.size),
            seed: self.seed.wrapping_add(at as u64),
            threads: if learner.boosts() { threads } else { 1 },
            time: Duration::from_secs_f64(clock.left()),
            cancel: clock.cancel(),
        };
        let progress = PROGRESS / (fold.validation().len() as f64).sqrt();
        let (mut losses, mut best, mut best_at) = (Vec::new(), f64::INFINITY, 0);
        let (mut pace, started) = (Pace::new(clock), Instant::now());
        let grown = learner.train(&job, |loss| {
            let loss = loss.unwrap_or(f64::INFINITY);
            losses.push(loss);
            if loss < best * (1.0 - progress) {
                (best, best_at) = (loss, losses.len());
            }
            learner.patience(best_at).is_none_or(|more| losses.len() < best_at + more) && pace.another_fits()
        })?;
        let Some(grown) = grown else { return Ok(None) };
        let round_cost = if learner.is_own() {
            started.elapsed().as_secs_f64()
        } else {
            pace.seconds_per_round() * job.threads as f64
        };
        Ok(Some(Trained { prepared, grown, losses, ran_out: pace.ran_out, round_cost }))
    }

    /// `None` if training diverged.
    fn validate(&self, trained: Vec<Trained>, cost: Cost, labels: &[f32]) -> Result<Option<Candidate>> {
        let (learner, loss) = (&self.settings.learner, self.problem.loss);
        let longest = trained.iter().map(|fold| fold.losses.len()).fold(1, usize::max);
        let rounds = if learner.patience(0).is_some() { best_rounds(&trained, longest) } else { longest };
        let cut_short = trained.iter().any(|fold| fold.ran_out);
        let round_cost = mean(trained.iter().map(|fold| fold.round_cost));
        let (mut folds, mut sides) = (Vec::new(), Vec::new());
        for Trained { prepared, grown, .. } in trained {
            folds.push(Fitted { preparation: prepared.preparation.clone(), learned: grown.after(rounds) });
            sides.push(prepared);
        }
        let (started, threads) = (Instant::now(), self.problem.threads.min(folds.len()));
        let predict =
            |at: usize| sides[at].validation.as_ref().map(|(_, rows)| folds[at].learned.apply(rows));
        let frames =
            parallel::map(threads, folds.len(), predict).into_iter().flatten().collect::<Result<Vec<_>>>()?;
        let values = frames.into_iter().flat_map(|frame| frame.values).collect();
        let raw = Frame { width: loss.outputs(), values };
        let row_cost = (started.elapsed().as_secs_f64() * threads as f64 / raw.len() as f64).max(cost.row);
        let gains = if learner.votes() && loss.classifies() { &GAINS[..] } else { &GAINS[..1] };
        let scaled = gains.iter().map(|gain| {
            let margins =
                Frame { width: raw.width, values: raw.values.iter().map(|raw| gain * raw).collect() };
            (loss.mean(&margins, labels), *gain, margins)
        });
        let best = scaled.filter(|one| one.0.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0));
        let (settings, rows, promising) = (self.settings.clone(), cost.size.rows, true);
        Ok(best.map(|(loss, gain, margins)| Candidate {
            settings,
            folds,
            margins,
            gain,
            loss,
            rows,
            rounds,
            cut_short,
            promising,
            round_cost,
            row_cost,
        }))
    }
}

/// One count for all folds: each fold's own best would flatter the score on its own rows.
fn best_rounds(trained: &[Trained], longest: usize) -> usize {
    let total = |rounds: usize| -> f64 {
        let sum: f64 =
            trained.iter().filter_map(|fold| fold.losses.get(rounds - 1).or(fold.losses.last())).sum();
        if sum.is_nan() { f64::INFINITY } else { sum }
    };
    (1..=longest).min_by(|a, b| total(*a).total_cmp(&total(*b))).unwrap_or(1)
}
