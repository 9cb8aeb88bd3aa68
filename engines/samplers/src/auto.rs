//! The default: a Gaussian process while it pays, and TPE, which is a hundred times as cheap, beyond that.

use graven_values::Result;

use crate::gp::Gp;
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::tpe::Tpe;

pub(crate) const NAME: &str = "auto";

/// The process then holds only part of the history, and gains slowly. TPE still finds better valleys.
const SHARED_FROM: usize = 150;
/// Odd, so that the process meets each kind of turn that it has.
const GP_ONE_IN: usize = 3;
const TPE_FROM: usize = 1_000;
/// With more parameters, the process can hold too few trials to learn from.
const MOST_AXES: usize = 200;

pub(crate) fn build(_seed: u64) -> Box<dyn Sampler> {
    Box::new(Auto)
}

struct Auto;

impl Sampler for Auto {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let pays = match history.trials().len() {
            _ if history.encoding().axes().len() > MOST_AXES => false,
            ..SHARED_FROM => true,
            trials @ SHARED_FROM..TPE_FROM => trials.is_multiple_of(GP_ONE_IN),
            TPE_FROM.. => false,
        };
        if pays { Gp.propose(history, rng) } else { Tpe.propose(history, rng) }
    }
}
