//! A learnware: a model with its specification. Its id comes from its files, so the log itself
//! refuses a duplicate.

use std::collections::BTreeSet;

use graven_values::{Code, Error, Hash, IslandId, LearnwareId, Name, PackId, Result, Stored};
use serde::{Deserialize, Serialize};

use super::Packed;
use crate::metric::Metrics;

const MAX_DESCRIPTION_BYTES: usize = 10_000;
const MAX_TAGS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Format {
    Graven,
    Onnx,
    Lightgbm,
    /// It runs a command of its owner's, so only where a user has agreed to that.
    Command,
}

/// What an owner says of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// NAME@VERSION, as it is known at its owner's.
    pub model: String,
    /// Equal for the versions of one model, and so says which learnware a new one replaces.
    pub line: Option<Hash>,
    pub description: String,
    pub tags: BTreeSet<Name>,
    pub format: Format,
    /// The columns that it predicts from.
    pub needs: Vec<String>,
    /// Measured at the owner's.
    pub scores: Metrics,
    /// Whether the rows that were scored are known to have been held out from training.
    pub held_out: bool,
    pub files: Stored,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Learnware(Option<Live>);

#[derive(Debug, Serialize, Deserialize)]
pub struct Live {
    pub publisher: String,
    pub version: u32,
    pub packs: Vec<PackId>,
    replaced: bool,
}

pub enum LearnwareCommand {
    Publish { listing: Box<Listing>, publisher: String, version: u32, island: IslandId, sketch: Packed },
    Replace { by: LearnwareId },
    Withdraw { reason: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum LearnwareEvent {
    LearnwarePublished {
        listing: Box<Listing>,
        publisher: String,
        version: u32,
    },
    /// In the learnware's stream, so that an island's own stays short however many join it.
    IslandJoined {
        island: IslandId,
        sketch: Packed,
    },
    /// Searches no longer find it, but it can still be fetched.
    LearnwareReplaced {
        by: LearnwareId,
    },
    LearnwareWithdrawn {
        reason: Option<String>,
    },
}

crate::aggregate!(Learnware, stream: "learnware" / LearnwareId, command: LearnwareCommand, event: LearnwareEvent);

impl Listing {
    pub fn id(&self) -> LearnwareId {
        LearnwareId(std::array::from_fn(|at| self.files.root.0[at]))
    }

    pub fn check(&self) -> Result<()> {
        if self.description.len() > MAX_DESCRIPTION_BYTES || self.tags.len() > MAX_TAGS {
            return Err(Error::invalid(format!(
                "a learnware has at most {MAX_TAGS} tags, and a description of {MAX_DESCRIPTION_BYTES} bytes"
            )));
        }
        Ok(())
    }
}

impl Learnware {
    pub fn live(&self) -> Result<&Live> {
        self.0.as_ref().ok_or_else(|| Error::not_found("there is no such learnware, or it was withdrawn"))
    }

    fn decide(&self, command: LearnwareCommand) -> Result<Vec<LearnwareEvent>> {
        match command {
            LearnwareCommand::Publish { listing, .. } if self.0.is_some() => Err(Error::new(
                Code::Rejected,
                format!("the model is a duplicate of learnware {}", listing.id()),
            )
            .hint("withdraw that first to publish it with another specification")),
            LearnwareCommand::Publish { listing, publisher, version, island, sketch } => {
                listing.check()?;
                let published = LearnwareEvent::LearnwarePublished { listing, publisher, version };
                Ok(vec![published, LearnwareEvent::IslandJoined { island, sketch }])
            }
            LearnwareCommand::Replace { .. } if self.live()?.replaced => {
                Err(Error::conflict("the learnware has a newer version already").hint("replace that one"))
            }
            LearnwareCommand::Replace { by } => Ok(vec![LearnwareEvent::LearnwareReplaced { by }]),
            LearnwareCommand::Withdraw { reason } => {
                self.live().map(|_| vec![LearnwareEvent::LearnwareWithdrawn { reason }])
            }
        }
    }

    fn evolve(&mut self, event: LearnwareEvent) {
        match event {
            LearnwareEvent::LearnwarePublished { listing, publisher, version } => {
                self.0 = Some(Live { publisher, version, packs: listing.files.packs, replaced: false });
            }
            LearnwareEvent::IslandJoined { .. } => {}
            LearnwareEvent::LearnwareReplaced { .. } => {
                self.0.iter_mut().for_each(|live| live.replaced = true)
            }
            LearnwareEvent::LearnwareWithdrawn { .. } => self.0 = None,
        }
    }
}
