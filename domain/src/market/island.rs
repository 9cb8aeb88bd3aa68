//! A specification island: the learnwares of one task, and how their sketches are made and compared.

use std::collections::BTreeSet;

use graven_values::{Code, Error, IslandId, Layout, Name, Result};
use serde::{Deserialize, Serialize};

use super::Packed;
use crate::gate::{Condition, compares};
use crate::metric::Metrics;

/// What a new island asks of a model: that it beats one prediction for all rows.
pub const DEFAULT_THRESHOLD: &str = "skill > 0";

/// How an island's sketches are compared and indexed. Sketches keep their columns' own units, so
/// this can change without their owners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    pub scale: Packed,
    pub coder: Packed,
    /// How many learnwares the island had when this was fitted.
    pub members: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Island(Option<Founded>);

#[derive(Debug, Serialize, Deserialize)]
struct Founded {
    require: Vec<Condition>,
    scaled_at: u64,
}

pub enum IslandCommand {
    /// Does nothing if another has founded it meanwhile.
    Found {
        layout: Layout,
        topics: BTreeSet<Name>,
        scaling: Scaling,
    },
    /// Does nothing if it has been fitted to as many members already.
    Rescale {
        scaling: Scaling,
    },
    Require {
        require: Vec<Condition>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum IslandEvent {
    /// `topics` are its founder's own tags.
    IslandFounded {
        layout: Layout,
        topics: BTreeSet<Name>,
        scaling: Scaling,
        require: Vec<Condition>,
    },
    IslandRescaled {
        scaling: Scaling,
    },
    IslandThresholdSet {
        require: Vec<Condition>,
    },
}

crate::aggregate!(Island, stream: "island" / IslandId, command: IslandCommand, event: IslandEvent);

/// Refuses scores that miss a threshold, with the figures.
pub fn check_threshold(require: &[Condition], scores: &Metrics) -> Result<()> {
    let Some(miss) = require.iter().map(|condition| condition.check(scores, false)).find(|check| !check.held)
    else {
        return Ok(());
    };
    let found = miss.value.map_or_else(|| "missing".to_owned(), |value| format!("{:.4}", value.0));
    Err(Error::new(
        Code::Rejected,
        format!("the market requires {}, and the exported copy's is {found}", miss.condition),
    )
    .hint("skill is 0 for a model that predicts the same for every row, and 1 for one that makes no mistake"))
}

impl Island {
    pub fn admits(&self, scores: &Metrics) -> Result<()> {
        check_threshold(&self.founded()?.require, scores)
    }

    fn founded(&self) -> Result<&Founded> {
        self.0.as_ref().ok_or_else(|| Error::not_found("there is no such island"))
    }

    fn decide(&self, command: IslandCommand) -> Result<Vec<IslandEvent>> {
        Ok(vec![match command {
            IslandCommand::Found { .. } if self.0.is_some() => return Ok(vec![]),
            IslandCommand::Found { layout, topics, scaling } => IslandEvent::IslandFounded {
                layout,
                topics,
                scaling,
                require: vec![DEFAULT_THRESHOLD.parse()?],
            },
            IslandCommand::Rescale { scaling } if self.founded()?.scaled_at >= scaling.members => {
                return Ok(vec![]);
            }
            IslandCommand::Rescale { scaling } => IslandEvent::IslandRescaled { scaling },
            IslandCommand::Require { require } if compares(&require) => {
                return Err(Error::invalid("an island has no model in use to compare with")
                    .hint("require a fixed bound"));
            }
            IslandCommand::Require { require } => {
                self.founded().map(|_| IslandEvent::IslandThresholdSet { require })?
            }
        }])
    }

    fn evolve(&mut self, event: IslandEvent) {
        match (&mut self.0, event) {
            (state, IslandEvent::IslandFounded { require, scaling, .. }) => {
                *state = Some(Founded { require, scaled_at: scaling.members });
            }
            (Some(island), IslandEvent::IslandRescaled { scaling }) => island.scaled_at = scaling.members,
            (Some(island), IslandEvent::IslandThresholdSet { require }) => island.require = require,
            (None, _) => {}
        }
    }
}
