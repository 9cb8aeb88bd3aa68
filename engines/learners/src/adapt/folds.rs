//! Splits labelled rows for cross-validation.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

const PARTS: usize = 5;
/// More validation rows than this tell models apart no better, so further folds are left out.
const ENOUGH_ROWS: usize = 1_000;

pub struct Fold {
    pub training: Vec<u32>,
    pub validation: Vec<u32>,
}

/// At most so many of the rows, in random order.
pub(super) fn sample(rows: &[u32], most: usize, seed: u64) -> Vec<u32> {
    let mut rows = rows.to_vec();
    rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    rows.truncate(most);
    rows
}

/// Needs two rows. Each part gets its share of every class, or of every stretch of values.
pub(super) fn folds(rows: &[u32], truth: impl Fn(u32) -> f64, seed: u64) -> Vec<Fold> {
    let mut rows = sample(rows, rows.len(), seed);
    rows.sort_by(|a, b| truth(*a).total_cmp(&truth(*b)));
    let parts = PARTS.min(rows.len());
    let fold = |part| {
        let side = |inside| rows.iter().enumerate().filter(move |(at, _)| (at % parts == part) == inside);
        let [training, validation] = [false, true].map(|inside| side(inside).map(|(_, row)| *row).collect());
        Fold { training, validation }
    };
    (0..parts.min((ENOUGH_ROWS * parts).div_ceil(rows.len()))).map(fold).collect()
}
