//! Every sampler, by name.

use graven_values::{Error, Result};

use crate::random::{self, Random};
use crate::sampler::Sampler;
use crate::tpe::{self, Tpe};

/// Takes the study's seed, for a sampler whose randomness spans trials.
type Build = fn(u64) -> Box<dyn Sampler>;

const SAMPLERS: &[(&str, Build)] = &[(random::NAME, |_| Box::new(Random)), (tpe::NAME, |_| Box::new(Tpe))];

/// The names that [`Tuner::new`](crate::Tuner::new) takes.
pub fn samplers() -> impl Iterator<Item = &'static str> {
    SAMPLERS.iter().map(|(name, _)| *name)
}

pub(crate) fn build(name: &str, seed: u64) -> Result<Box<dyn Sampler>> {
    match SAMPLERS.iter().find(|(known, _)| *known == name) {
        Some((_, build)) => Ok(build(seed)),
        None => Err(Error::invalid(format!("there is no sampler {name:?}")).suggest(name, samplers())),
    }
}
