//! From the mean of some rows' labels to margins.

use serde::{Deserialize, Serialize};

use crate::loss::Loss;

/// What a learner that averages rows needs to know of the target.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Votes {
    pub outputs: usize,
    /// For classes: the share that each gets on top of its votes, which keeps its logarithm finite.
    floor: Option<f32>,
}

impl Votes {
    pub fn new(loss: Loss, floor: f32) -> Self {
        let outputs = loss.outputs();
        Self { outputs, floor: loss.classifies().then_some(floor / outputs.max(2) as f32) }
    }

    /// The output that a label adds to, and how much.
    pub fn of(self, label: f32) -> (usize, f32) {
        if self.outputs > 1 { ((label as usize).min(self.outputs - 1), 1.0) } else { (0, label) }
    }

    pub fn to_margins(self, means: &mut [f32]) {
        let Some(floor) = self.floor else { return };
        for mean in means {
            let against = if self.outputs == 1 { (1.0 - *mean).max(0.0) + floor } else { 1.0 };
            *mean = ((mean.max(0.0) + floor) / against).ln();
        }
    }
}
