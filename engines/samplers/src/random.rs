//! Random search (Bergstra and Bengio, 2012), without replacement.

use graven_values::Result;

use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::untried;

pub(crate) const NAME: &str = "random";

pub(crate) struct Random;

impl Sampler for Random {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        Ok(untried(history, rng).map(|point| Proposal { point, by: NAME }))
    }
}
