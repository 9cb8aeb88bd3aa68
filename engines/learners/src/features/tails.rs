//! The far values of a heavy-tailed column, as a feature of their own.
//!
//! Trees split between bins that hold equally many rows, so one bin would merge values that lie
//! further apart than all the others. In a feature that is a gap elsewhere, they get all the bins.

use serde::{Deserialize, Serialize};

use super::axis::Values;

/// Each tail holds one value in this many.
const VALUES_PER_TAIL: usize = 50;
/// So few values at each end are strays, too few for a leaf, and make no tail heavy.
const STRAYS: usize = 20;

/// The range between the tails.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bulk {
    least: f32,
    most: f32,
}

impl Bulk {
    /// `None` unless the tails are longer than the bulk, and hold many different values.
    pub fn fit(mut values: Vec<f32>) -> Option<Self> {
        values.retain(|value| !value.is_nan());
        let (tail, last) = (values.len() / VALUES_PER_TAIL, values.len().checked_sub(1)?);
        if tail <= STRAYS {
            return None;
        }
        let [low, least, most, high] = [STRAYS, tail, last - tail, last - STRAYS]
            .map(|rank| *values.select_nth_unstable_by(rank, f32::total_cmp).1);
        let bulk = Self { least, most };
        values.retain(|value| !bulk.holds(*value));
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        (high - low > 2.0 * (most - least) && values.len() > 2 * STRAYS).then_some(bulk)
    }

    pub fn tails(self, values: &[f32]) -> Vec<f32> {
        values.iter().map(|&value| if self.holds(value) { f32::NAN } else { value }).collect()
    }

    pub fn hide_rare(&mut self, values: &Values) {
        *self = Self { least: values.cut(self.least), most: values.cut(self.most.next_up()).next_down() };
    }

    fn holds(self, value: f32) -> bool {
        (self.least..=self.most).contains(&value)
    }
}
