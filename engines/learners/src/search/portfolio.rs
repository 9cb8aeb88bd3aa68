//! Settings that do well on most tables, and differ enough to blend well. They are tried first.

use super::settings::{Encoding, Settings};
use crate::booster::{Boosting, Growth};

/// Growth, leaves as a multiple of the usual, least leaf, L2, column share, encoding.
const ENTRIES: [(Growth, f64, f64, f64, f64, Encoding); 8] = [
    (Growth::LeafWise, 1.0, 2.0, 3.0, 0.5, Encoding::Sets),
    (Growth::Randomized, 1.5, 0.1, 1.0, 0.7, Encoding::Means),
    (Growth::Symmetric, 2.0, 0.01, 5.0, 0.5, Encoding::Means),
    (Growth::LeafWise, 0.25, 0.5, 5.0, 0.3, Encoding::Means),
    (Growth::Randomized, 0.4, 1.0, 5.0, 0.5, Encoding::Sets),
    (Growth::LeafWise, 3.0, 10.0, 20.0, 0.3, Encoding::Means),
    (Growth::Randomized, 4.0, 1.0, 10.0, 1.0, Encoding::Sets),
    (Growth::Symmetric, 0.5, 0.01, 1.0, 0.3, Encoding::Means),
];

pub const LEN: usize = ENTRIES.len();

/// More rows bear larger trees.
pub fn usual_leaves(rows: usize) -> f64 {
    ((rows as f64).sqrt() / 4.0).clamp(6.0, 128.0)
}

pub fn entry(at: usize, rows: usize, learning_rate: f64) -> Settings {
    const LARGE: usize = 20_000;
    let (growth, size, min_leaf, l2, column_share, encoding) = ENTRIES[at];
    let boosting = Boosting {
        growth,
        learning_rate: (learning_rate * 1e3).round() / 1e3,
        leaves: (size * usual_leaves(rows)).round().clamp(3.0, 256.0) as usize,
        min_leaf,
        l2,
        // On a large table, sampling rows costs more time than it gains accuracy.
        row_share: if rows < LARGE { 0.8 } else { 1.0 },
        column_share,
    };
    Settings::Boosted(boosting, encoding)
}
