//! One study's history and sampler, with the promises that hold for every sampler.

use graven_values::{Direction, Error, Hash, Params, Result, Space};
use rand::SeedableRng;

use crate::encoding::Encoding;
use crate::history::{History, Outcome};
use crate::random::Random;
use crate::registry;
use crate::sampler::{Rng, Sampler};

/// A tuner that is rebuilt from the same calls makes the same suggestions.
pub struct Tuner {
    history: History,
    sampler: Box<dyn Sampler>,
    seed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub params: Params,
    /// The sampler that chose these, which need not be the one that was asked for.
    pub sampler: String,
}

impl Tuner {
    /// `directions` has an entry for each objective.
    pub fn new(space: &Space, directions: &[Direction], sampler: &str, seed: u64) -> Result<Self> {
        if directions.is_empty() {
            return Err(
                Error::invalid("a study needs an objective").hint("name a metric to minimize or maximize")
            );
        }
        let history = History::new(Encoding::new(space)?, directions);
        Ok(Self { history, sampler: registry::build(sampler, seed)?, seed })
    }

    /// Records that the next trial, numbered from 0, has started. Parameters that do not fit the
    /// space keep their number but teach nothing.
    pub fn begin(&mut self, params: &Params) {
        self.history.begin(params);
    }

    /// Does nothing unless that trial is running: the first result stands.
    pub fn end(&mut self, number: usize, outcome: Outcome) {
        self.history.end(number, outcome);
    }

    /// A point that no trial has had, or `None` if a finite space is exhausted. It records nothing,
    /// so the answer stays the same until the next `begin` or `end`.
    pub fn suggest(&mut self) -> Result<Option<Suggestion>> {
        let (history, encoding) = (&self.history, self.history.encoding());
        let trial = [self.seed, history.next_number() as u64].map(u64::to_le_bytes);
        let mut rng = Rng::from_seed(Hash::of(trial.as_flattened()).0);
        let mut proposal = self.sampler.propose(history, &mut rng)?;
        if proposal.as_ref().is_some_and(|proposal| history.has_tried(&proposal.point)) {
            proposal = Random.propose(history, &mut rng)?;
        }
        Ok(proposal.map(|proposal| Suggestion {
            params: encoding.decode(&proposal.point),
            sampler: proposal.by.into(),
        }))
    }
}
