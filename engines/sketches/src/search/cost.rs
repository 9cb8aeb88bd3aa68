//! The order of results: by MMD², with a handicap for models that had few rows to learn from.

use crate::Embedding;

/// A model of n rows counts as further off by this over n of the user's variance.
const SCARCITY: f64 = 10.0;
/// The handicap is at most this many times the distance, so an equal sketch still comes first.
const MOST_HANDICAP: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    /// The mean squared distance of the user's rows from their embedding, in the kernel's space. A sample
    /// of n rows lies at an MMD² of about this over n from its source.
    pub variance: f64,
}

impl Cost {
    /// The floor serves a user whose rows are all the same.
    pub fn new(query: &Embedding) -> Self {
        Self { variance: (1.0 - query.norm).max(1e-4) }
    }

    pub fn of(self, distance: f64, rows: f64) -> f64 {
        distance + (SCARCITY * self.variance / rows).min(MOST_HANDICAP * distance)
    }
}
