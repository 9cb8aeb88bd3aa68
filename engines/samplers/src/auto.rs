//! The default: a Gaussian process while it pays, and TPE beyond that.

use graven_values::Result;

use crate::gp::Gp;
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::tpe::Tpe;

pub(crate) const NAME: &str = "auto";

const MOST_TRIALS: usize = 200;
const MOST_AXES: usize = 60;

pub(crate) fn build(_seed: u64) -> Box<dyn Sampler> {
    Box::new(Auto)
}

struct Auto;

impl Sampler for Auto {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        if history.trials().len() < MOST_TRIALS && history.encoding().axes().len() <= MOST_AXES {
            Gp.propose(history, rng)
        } else {
            Tpe.propose(history, rng)
        }
    }
}
