//! Every sampler, by name.

use graven_values::{Error, Result};

use crate::cmaes::{self, CmaEs};
use crate::evolution::{self, Evolution};
use crate::forest::{self, Forest};
use crate::grid::{self, Grid};
use crate::policy::{self, Policy};
use crate::random::{self, Random};
use crate::sampler::Sampler;
use crate::sobol::{self, Sobol};
use crate::tpe::{self, Tpe};
use crate::{auto, gp};

/// Stands for a user's own program, whose points the caller of [`Tuner`](crate::Tuner) fetches.
pub const COMMAND: &str = "command";

/// Takes the study's seed, for a sampler whose randomness spans trials.
type Build = fn(u64) -> Box<dyn Sampler>;

/// A name, its aliases in lower case without punctuation, and how to make the sampler.
const SAMPLERS: &[(&str, &[&str], Build)] = &[
    (auto::NAME, &["default"], auto::build),
    (gp::NAME, &["gaussianprocess", "bayes", "bayesian"], gp::build),
    (tpe::NAME, &["parzen"], |_| Box::new(Tpe)),
    (forest::NAME, &["smac", "randomforest", "rf"], |_| Box::new(Forest)),
    (cmaes::NAME, &["cma"], |seed| Box::new(CmaEs::new(seed))),
    (evolution::NAME, &["nsga2", "nsgaii", "nsga", "genetic", "ga", "evolutionary"], |_| Box::new(Evolution)),
    (policy::NAME, &["rl", "reinforce", "policygradient"], |seed| Box::new(Policy::new(seed))),
    (sobol::NAME, &["qmc", "quasirandom"], |seed| Box::new(Sobol { seed })),
    (grid::NAME, &["bruteforce"], |seed| Box::new(Grid::new(seed))),
    (random::NAME, &[], |_| Box::new(Random)),
];

/// The samplers that are built in.
pub fn samplers() -> impl Iterator<Item = &'static str> {
    SAMPLERS.iter().map(|(name, ..)| *name)
}

/// The one name of the sampler that a user means by `typed`, in any letter case and punctuation.
pub fn sampler_name(typed: &str) -> Result<&'static str> {
    let plain: String = typed.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
    let known = SAMPLERS.iter().find(|(name, aliases, _)| *name == plain || aliases.contains(&&*plain));
    known.map(|(name, ..)| *name).or((plain == COMMAND).then_some(COMMAND)).ok_or_else(|| {
        Error::invalid(format!("there is no sampler {typed:?}")).suggest(typed, samplers().chain([COMMAND]))
    })
}

/// `None` for [`COMMAND`].
pub(crate) fn build(name: &str, seed: u64) -> Option<Box<dyn Sampler>> {
    SAMPLERS.iter().find(|(known, ..)| *known == name).map(|(.., build)| build(seed))
}
