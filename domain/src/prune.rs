//! When to end a trial early. Trials are compared at rungs: steps at which each one's value is noted.

use serde::{Deserialize, Serialize};

/// The median rule waits for this many other trials at a rung.
const MEDIAN_PEERS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Pruner {
    /// Every step from `min_step` on is a rung, and the worse half is pruned (Golovin et al., 2017).
    Median { min_step: i64 },
    /// The same, with the best `percent` going on, once `peers` others have reached the rung.
    Percentile { min_step: i64, percent: f64, peers: u64 },
    /// Asynchronous successive halving (Li et al., 2020). The rungs are `min_step` times the powers
    /// of `reduction`, and one in `reduction` goes on from each.
    Halving { min_step: i64, reduction: u32 },
}

impl Pruner {
    /// The highest rung that a trial at this step has reached.
    pub fn rung(self, step: i64) -> Option<i64> {
        match self {
            Self::Median { min_step } | Self::Percentile { min_step, .. } => {
                (step >= min_step).then_some(step)
            }
            Self::Halving { min_step, reduction } => {
                let rungs = std::iter::successors(Some(min_step.max(1)), |rung| {
                    rung.checked_mul(reduction.max(2).into())
                });
                rungs.take_while(|rung| *rung <= step).last()
            }
        }
    }

    /// For a trial at a rung that `others` have reached too, of which `better` did better.
    pub fn prunes(self, better: u64, others: u64) -> bool {
        match self {
            Self::Median { min_step } => {
                Self::Percentile { min_step, percent: 50.0, peers: MEDIAN_PEERS }.prunes(better, others)
            }
            Self::Percentile { percent, peers, .. } => {
                others >= peers && 100.0 * better as f64 > percent * others as f64
            }
            Self::Halving { reduction, .. } => better >= ((others + 1) / u64::from(reduction.max(2))).max(1),
        }
    }
}
