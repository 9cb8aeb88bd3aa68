//! Sizes the validation to the table and the time: more folds where they are cheap.
//!
//! The costs here are rough guesses made before anything has run. A wrong guess costs accuracy,
//! never the deadline, and with ample time the plan is always the same.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::portfolio::usual_leaves;
use crate::Problem;
use crate::booster::bins;
use crate::operators::settings::MAX_LEARNING_RATE;

/// The share of the time that the first booster may take, where its refit must fit in the rest.
const SHARE_BEFORE_REFIT: f64 = 0.4;
const SHARE_WITHOUT_REFIT: f64 = 0.7;
/// Boosting has mostly converged once rounds times learning rate reaches this.
const DISTANCE: f64 = 25.0;
const USUAL_LEARNING_RATE: f64 = 0.1;
/// Where fewer rounds than this would fit, training uses a sample of the rows.
const MIN_ROUNDS: f64 = 30.0;
const MIN_SAMPLE: usize = 5_000;
/// More validation rows than this tell trials apart no better.
const ENOUGH_VALIDATION_ROWS: usize = 15_000;

pub struct Plan {
    /// For each training row, the part that it is in, unless it is left out of the sample. Fold `f` validates on part `f`.
    part_of: Vec<Option<usize>>,
    parts: usize,
    pub folds: usize,
    /// For the first booster.
    pub first_seconds: f64,
    pub first_learning_rate: f64,
}

impl Plan {
    pub fn new(problem: &Problem, seconds: f64) -> Self {
        let rows = problem.training_rows();
        let per_round = |rows| seconds_per_round(problem, rows) / problem.threads as f64;
        let least = seconds_to_prepare(problem, rows) + MIN_ROUNDS * per_round(rows);
        let refits = problem.can_refit() && least <= SHARE_BEFORE_REFIT * seconds;
        let first_seconds = seconds * if refits { SHARE_BEFORE_REFIT } else { SHARE_WITHOUT_REFIT };
        let rounds = |rows, folds: usize| first_seconds / (folds as f64 * per_round(rows));
        let trials = |folds| rounds(rows, folds) * USUAL_LEARNING_RATE / DISTANCE;
        let sampled = ((rows as f64 * first_seconds / least) as usize).max(MIN_SAMPLE).min(rows);
        let (parts, folds) = match sampled {
            ..500 if trials(8) > 8.0 => (8, 8),
            ..100_000 if trials(4) > 3.0 => (4, 4),
            ..50_000 if trials(2) > 0.5 => (6, 2),
            _ => ((sampled / ENOUGH_VALIDATION_ROWS).max(6), 1),
        };
        let order = shuffled(problem, sampled);
        let (parts, folds, mut part_of) = (parts.min(order.len()), folds.min(order.len()), vec![None; rows]);
        order.iter().enumerate().for_each(|(at, row)| part_of[*row as usize] = Some(at % parts));
        Self {
            // Pasted copies of a row share a part, or memorising it would pass for learning.
            part_of: problem.originals.iter().map(|original| part_of[*original as usize]).collect(),
            parts,
            folds,
            first_seconds,
            first_learning_rate: (DISTANCE / rounds(sampled, folds))
                .clamp(USUAL_LEARNING_RATE, MAX_LEARNING_RATE),
        }
    }

    /// The rows that each fold trains on.
    pub fn fold_rows(&self) -> usize {
        let rows = self.part_of.iter().flatten().count();
        rows - rows / self.parts
    }

    pub fn validation(&self, fold: usize) -> Vec<u32> {
        self.rows(|part| part == fold)
    }

    pub fn training(&self, fold: usize) -> Vec<u32> {
        self.rows(|part| part != fold)
    }

    /// In the table's order, which is the faster to read.
    fn rows(&self, wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        (0..).zip(&self.part_of).filter(|(_, part)| part.is_some_and(&wanted)).map(|(row, _)| row).collect()
    }
}

/// A random sample of the distinct training rows, grouped by class so that each fold gets its share of each.
fn shuffled(problem: &Problem, rows: usize) -> Vec<u32> {
    let mut order: Vec<u32> = (0..)
        .zip(&problem.originals)
        .filter(|(row, original)| row == *original)
        .map(|(row, _)| row)
        .collect();
    order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(problem.seed));
    order.truncate((order.len() * rows).div_ceil(problem.training_rows()));
    if problem.loss.classifies() {
        order.sort_by_key(|row| problem.truth[*row as usize] as u32);
    }
    order
}

/// On one thread: filling the histograms, then scanning them for each leaf.
fn seconds_per_round(problem: &Problem, rows: usize) -> f64 {
    let width = problem.readers.width() as f64;
    let filling = rows as f64 * (15.0 + 1.5 * width);
    let scanning = usual_leaves(rows) * (2_000.0 + width * bins(rows) as f64 * 2.0);
    problem.loss.outputs() as f64 * (filling + scanning) * 1e-9
}

/// Encoding and binning rows, which cannot be interrupted.
pub fn seconds_to_prepare(problem: &Problem, rows: usize) -> f64 {
    (rows * problem.readers.width()) as f64 * 25e-9
        + 2.0 * seconds_per_round(problem, rows) / problem.threads as f64
}
