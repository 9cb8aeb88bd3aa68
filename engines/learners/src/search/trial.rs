//! Trains one setting on every fold, and predicts each fold's validation rows.

use std::sync::Arc;
use std::time::Instant;

use graven_values::Result;

use super::clock::{Clock, Pace};
use super::fold::{Fitted, Fold};
use super::plan::seconds_to_prepare;
use super::settings::Encoding;
use crate::booster::{Boosting, Run};
use crate::frame::Frame;
use crate::metric::mean;
use crate::model::tree::Forest;
use crate::{Problem, parallel};

const MAX_ROUNDS: usize = 2_000;
/// Bounds a model's size where there are many leaves or classes.
const MAX_LEAVES: usize = 200_000;
/// A fall in loss counts as progress from this share, over the root of the validation rows. Less
/// than that is lost in their noise, and only makes the model larger.
const PROGRESS: f64 = 0.03;
/// The share of a trial's time that is kept for predicting the validation rows.
const PREDICTING_SHARE: f64 = 0.04;

/// A trained setting, which the ensemble may choose.
pub struct Candidate {
    pub boosting: Boosting,
    pub encoding: Encoding,
    pub folds: Vec<Fitted>,
    /// For the validation rows, fold after fold.
    pub margins: Frame,
    pub loss: f64,
    pub rounds: usize,
    /// Whether time ran out while the loss was still falling.
    pub cut_short: bool,
    /// Measured, in seconds of one thread: a round of training on one fold.
    pub round_cost: f64,
    /// Likewise: one fold's prediction for one row.
    pub row_cost: f64,
}

pub struct Trial<'a> {
    pub problem: &'a Problem,
    pub folds: &'a [Fold],
    pub boosting: Boosting,
    pub encoding: Encoding,
    pub seed: u64,
    /// Whether each fold stops at its share of the time, so that all are sure to be trained.
    pub shares_time: bool,
}

struct Trained {
    forest: Forest,
    losses: Vec<f64>,
    ran_out: bool,
    round_cost: f64,
}

impl Trial<'_> {
    /// `labels` are those of the validation rows. `None` if time ran out before some fold had started.
    pub fn run(&self, clock: &Clock, labels: &[f32]) -> Result<Option<Candidate>> {
        let (threads, folds) = (self.problem.threads, self.folds.len());
        let clock = clock.within(clock.left() * (1.0 - PREDICTING_SHARE));
        let trained = parallel::map(threads, folds, |fold| {
            let turns = if self.shares_time { (folds - fold).div_ceil(threads) } else { 1 };
            self.train(fold, &clock.within(clock.left() / turns as f64))
        });
        match trained.into_iter().collect::<Result<Option<Vec<_>>>>()? {
            Some(trained) if !clock.cancelled() => self.validate(trained, labels).map(Some),
            _ => Ok(None),
        }
    }

    fn train(&self, at: usize, clock: &Clock) -> Result<Option<Trained>> {
        let (problem, fold) = (self.problem, &self.folds[at]);
        let rows = if fold.is_prepared(self.encoding) { 0 } else { fold.training().len() };
        if clock.left() <= seconds_to_prepare(problem, rows) {
            return Ok(None);
        }
        let prepared = fold.prepared(problem, self.encoding)?;
        let run = Run {
            settings: self.boosting,
            training: &prepared.training,
            validation: prepared.validation.as_ref().map(|(dataset, _)| dataset),
            rounds: (MAX_LEAVES / (self.boosting.leaves * problem.loss.outputs())).clamp(100, MAX_ROUNDS),
            seed: self.seed.wrapping_add(at as u64),
            threads: (problem.threads / self.folds.len()).max(1),
        };
        let patience = (2.0 / self.boosting.learning_rate).clamp(8.0, 50.0) as usize;
        let progress = PROGRESS / (fold.validation().len() as f64).sqrt();
        let (mut losses, mut best, mut best_at) = (Vec::new(), f64::INFINITY, 0);
        let mut pace = Pace::new(clock);
        let forest = run.train(|loss| {
            let loss = loss.unwrap_or(f64::INFINITY);
            losses.push(loss);
            if loss < best * (1.0 - progress) {
                (best, best_at) = (loss, losses.len());
            }
            losses.len() < best_at + patience + best_at / 10 && pace.another_fits()
        })?;
        let round_cost = pace.seconds_per_round() * run.threads as f64;
        Ok(Some(Trained { forest, losses, ran_out: pace.ran_out, round_cost }))
    }

    fn validate(&self, trained: Vec<Trained>, labels: &[f32]) -> Result<Candidate> {
        let rounds = best_rounds(&trained);
        let cut_short = trained.iter().any(|fold| fold.ran_out);
        let round_cost = mean(trained.iter().map(|fold| fold.round_cost));
        let (mut folds, mut features) = (Vec::new(), Vec::new());
        for (Trained { mut forest, .. }, fold) in trained.into_iter().zip(self.folds) {
            let prepared = fold.prepared(self.problem, self.encoding)?;
            forest.truncate(rounds);
            folds.push(Fitted { means: prepared.means.clone(), forest: Arc::new(forest) });
            features.extend(prepared.validation.as_ref().map(|(_, frame)| frame));
        }
        let (started, threads) = (Instant::now(), self.problem.threads.min(folds.len()));
        let values =
            parallel::map(threads, folds.len(), |at| folds[at].forest.apply(features[at]).values).concat();
        let margins = Frame { width: self.problem.loss.outputs(), values };
        let row_cost = started.elapsed().as_secs_f64() * threads as f64 / margins.len() as f64;
        let loss = self.problem.loss.mean(&margins, labels);
        let (boosting, encoding) = (self.boosting, self.encoding);
        Ok(Candidate { boosting, encoding, folds, margins, loss, rounds, cut_short, round_cost, row_cost })
    }
}

/// One count for all folds: each fold's own best would flatter the score on its own rows.
fn best_rounds(trained: &[Trained]) -> usize {
    let longest = trained.iter().map(|fold| fold.losses.len()).max().unwrap_or(1);
    let total = |rounds: usize| -> f64 {
        trained.iter().filter_map(|fold| fold.losses.get(rounds - 1).or(fold.losses.last())).sum()
    };
    (1..=longest).min_by(|a, b| total(*a).total_cmp(&total(*b))).unwrap_or(1)
}
