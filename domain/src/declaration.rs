//! A study as its user writes it down, before any name in it has been looked up.

use graven_values::{Name, Space};
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::metric::Objective;
use crate::prune::Pruner;

/// The entry in a list of samplers that stands for the user's own, [`Job::sampler`].
pub const OWN_SAMPLER: &str = "command";
pub const DEFAULT_SAMPLER: &str = "auto";
pub const DEFAULT_TOP: u32 = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub objectives: Vec<Objective>,
    pub space: SpaceChoice,
    pub settings: Settings,
    /// Dataset versions, as the user wrote them.
    pub data: Option<String>,
    pub validation: Option<String>,
    /// An earlier study, whose trials this one begins from.
    pub from_study: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SpaceChoice {
    /// `NAME` or `NAME@VERSION`.
    Named(String),
    Inline(Space),
}

/// What, besides the space, can be changed while a study runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Among several, a bandit shares out the trials.
    pub samplers: Vec<String>,
    /// Without one, each study draws its own.
    pub seed: Option<u64>,
    pub pruner: Option<Pruner>,
    pub stop: StopRules,
    /// How many trials the leaderboard shows, and how many keep their models.
    pub top: u32,
    /// After this many trials have ended, only the best candidate model is tuned further.
    pub pick_after: Option<u64>,
    /// Absent where the trials are not commands.
    pub job: Option<Job>,
}

/// The first that is met ends the study. With none, it goes on until it is stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StopRules {
    pub trials: Option<u64>,
    /// How long the study is worked on, in all of its sittings, before no more trials are started.
    pub seconds: Option<f64>,
    /// A value of the first objective that is good enough.
    pub target: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        let samplers = vec![DEFAULT_SAMPLER.to_owned()];
        Self {
            samplers,
            seed: None,
            pruner: None,
            stop: StopRules::default(),
            top: DEFAULT_TOP,
            pick_after: None,
            job: None,
        }
    }
}
