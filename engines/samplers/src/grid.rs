//! Grid search, coarse to fine: the ends and middle of each range, then the points halfway between
//! those, and so on, until a discrete range has all its values. Unordered choices are whole from the
//! start.

use graven_values::Result;
use rand::SeedableRng;

use crate::axis::Axis;
use crate::history::History;
use crate::odometer::Odometer;
use crate::sampler::{Proposal, Rng, Sampler};

pub(crate) const NAME: &str = "grid";

/// A point once tried stays tried, so going on from the last place finds what a fresh walk would.
pub(crate) struct Grid {
    seed: u64,
    /// Into how many parts the present level cuts a range.
    parts: u64,
    level: Option<Odometer>,
}

impl Grid {
    pub fn new(seed: u64) -> Self {
        Self { seed, parts: 2, level: None }
    }
}

impl Sampler for Grid {
    fn propose(&mut self, history: &History, _: &mut Rng) -> Result<Option<Proposal>> {
        // A level far finer than there are trials is reached only where the space has run out.
        while self.parts <= 16 * (history.trials().len() as u64 + 1) {
            let parts = |axis: &Axis| {
                let cut = axis.choices().is_none() && axis.levels().is_none_or(|all| all > self.parts + 1);
                cut.then_some(self.parts)
            };
            let start = || Odometer::new(history.encoding(), parts, &mut Rng::seed_from_u64(self.seed));
            if let Some(point) = self.level.get_or_insert_with(start).untried(history) {
                return Ok(Some(Proposal { point, by: NAME }));
            }
            (self.parts, self.level) = (2 * self.parts, None);
        }
        Ok(None)
    }
}
