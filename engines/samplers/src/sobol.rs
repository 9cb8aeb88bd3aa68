//! The Sobol sequence, scrambled as in Burley, "Practical hash-based Owen scrambling" (2020).

use graven_values::Result;
use rand::{RngExt, SeedableRng};
use sobol_burley::NUM_DIMENSIONS;

use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};

pub(crate) const NAME: &str = "sobol";

/// The library's sequences end here, and at `NUM_DIMENSIONS` axes. Past either, another one starts.
const LENGTH: u32 = 1 << 16;

pub(crate) struct Sobol {
    pub seed: u64,
}

impl Sampler for Sobol {
    fn propose(&mut self, history: &History, _: &mut Rng) -> Result<Option<Proposal>> {
        // Only its own turns count, since a sequence with gaps is no longer even.
        let turn = history.owners().iter().filter(|owner| **owner == Some(NAME)).count() as u32;
        let first: u32 = Rng::seed_from_u64(self.seed).random();
        let point = history.encoding().point(|index, axis| {
            let (block, dimension) = (index as u32 / NUM_DIMENSIONS, index as u32 % NUM_DIMENSIONS);
            let scramble = first ^ (turn / LENGTH) ^ (block << 16);
            let unit = f64::from(sobol_burley::sample(turn % LENGTH, dimension, scramble));
            unit * axis.choices().unwrap_or(1) as f64
        });
        Ok(Some(Proposal { point, by: NAME }))
    }
}
