//! What a sampler is.

use graven_values::Result;

use crate::encoding::Point;
use crate::history::History;

/// A named algorithm, so that a seed gives the same numbers in every release of `rand`.
pub(crate) type Rng = rand::rngs::Xoshiro256PlusPlus;

pub(crate) trait Sampler: Send {
    /// The next point, or `None` to leave this one to random search.
    ///
    /// The answer may depend only on the study's seed, `history` and `rng`, which is seeded afresh for
    /// each trial: what a sampler keeps in `self` is a cache. It should pass over tried points, since
    /// the tuner replaces a repeat with a random one.
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>>;
}

pub(crate) struct Proposal {
    pub point: Point,
    /// The sampler that chose it, which one that combines others passes on.
    pub by: &'static str,
}
