//! A pack's life: it gets one owner, and is retired once. Its file is deleted only after that.

use graven_values::{Error, Hash, LearnwareId, Name, PackId, Result, RunId};
use serde::{Deserialize, Serialize};

use crate::erasure::{ERASED_PER_EVENT, check_reason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Owner {
    Branch {
        dataset: Name,
        branch: Name,
    },
    Repository {
        dataset: Name,
    },
    Run {
        run: RunId,
    },
    /// The source code of its trials.
    Study {
        study: Name,
    },
    /// The source code of its steps, and the lists of the input that it has taken in.
    Pipeline {
        pipeline: Name,
    },
    Learnware {
        learnware: LearnwareId,
    },
    /// The files of a model that was made elsewhere.
    Model {
        model: Name,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Pack {
    #[default]
    Unowned,
    Owned,
    Retired,
    /// Retired, with the packs that took its place.
    Replaced(Vec<PackId>),
}

pub enum PackCommand {
    Add {
        owner: Owner,
        bytes: u64,
    },
    Retire,
    /// Retires a pack that was uploaded for nothing. Does nothing if it has an owner.
    Abandon,
    /// Retires it for `heirs`, which hold all of its blocks but those of the erased `files`.
    Replace {
        heirs: Vec<PackId>,
        files: Vec<Hash>,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum PackEvent {
    PackAdded {
        owner: Owner,
        bytes: u64,
    },
    PackRetired {},
    /// Files with these hashes count as absent from every tree that names this pack, or one that it replaced.
    PackReplaced {
        heirs: Vec<PackId>,
        files: Vec<Hash>,
        reason: String,
    },
}

crate::aggregate!(Pack, stream: "pack" / PackId, command: PackCommand, event: PackEvent);

impl Pack {
    pub fn heirs(&self) -> &[PackId] {
        if let Self::Replaced(heirs) = self { heirs } else { &[] }
    }

    fn decide(&self, command: PackCommand) -> Result<Vec<PackEvent>> {
        match (self, command) {
            (Self::Unowned, PackCommand::Add { owner, bytes }) => {
                Ok(vec![PackEvent::PackAdded { owner, bytes }])
            }
            (_, PackCommand::Add { .. }) => {
                Err(Error::conflict("a pack offered as new has, or had, an owner")
                    .hint("store the files again"))
            }
            (Self::Owned, PackCommand::Replace { heirs, files, reason }) => {
                check_reason(&reason)?;
                let event = |files: &[Hash]| PackEvent::PackReplaced {
                    heirs: heirs.clone(),
                    files: files.to_vec(),
                    reason: reason.clone(),
                };
                Ok(files.chunks(ERASED_PER_EVENT).map(event).chain([PackEvent::PackRetired {}]).collect())
            }
            (_, PackCommand::Replace { .. }) => Err(Error::conflict("a pack to replace has no owner")),
            (Self::Retired | Self::Replaced(_), _) | (Self::Owned, PackCommand::Abandon) => Ok(vec![]),
            (_, PackCommand::Retire | PackCommand::Abandon) => Ok(vec![PackEvent::PackRetired {}]),
        }
    }

    fn evolve(&mut self, event: PackEvent) {
        *self = match event {
            PackEvent::PackAdded { .. } => Self::Owned,
            PackEvent::PackReplaced { heirs, .. } => Self::Replaced(heirs),
            PackEvent::PackRetired {} if matches!(self, Self::Replaced(_)) => return,
            PackEvent::PackRetired {} => Self::Retired,
        };
    }
}
