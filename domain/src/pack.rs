//! A pack's life: it gets one owner, and is retired once. Its file is deleted only after that.

use graven_values::{Error, LearnwareId, Name, PackId, Result, RunId};
use serde::{Deserialize, Serialize};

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
}

pub enum PackCommand {
    Add {
        owner: Owner,
        bytes: u64,
    },
    Retire,
    /// Retires a pack that was uploaded for nothing. Does nothing if it has an owner.
    Abandon,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum PackEvent {
    PackAdded { owner: Owner, bytes: u64 },
    PackRetired {},
}

crate::aggregate!(Pack, stream: "pack" / PackId, command: PackCommand, event: PackEvent);

impl Pack {
    fn decide(&self, command: PackCommand) -> Result<Vec<PackEvent>> {
        match (self, command) {
            (Self::Unowned, PackCommand::Add { owner, bytes }) => {
                Ok(vec![PackEvent::PackAdded { owner, bytes }])
            }
            (_, PackCommand::Add { .. }) => {
                Err(Error::conflict("a pack offered as new has, or had, an owner")
                    .hint("store the files again"))
            }
            (Self::Retired, _) | (Self::Owned, PackCommand::Abandon) => Ok(vec![]),
            (_, PackCommand::Retire | PackCommand::Abandon) => Ok(vec![PackEvent::PackRetired {}]),
        }
    }

    fn evolve(&mut self, event: PackEvent) {
        *self = match event {
            PackEvent::PackAdded { .. } => Self::Owned,
            PackEvent::PackRetired {} => Self::Retired,
        };
    }
}
