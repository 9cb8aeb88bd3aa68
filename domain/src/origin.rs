//! The log's first event, which names the log and binds it to one blob store.

use graven_values::{LogId, Result, StoreId};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    created: bool,
}

impl Origin {
    /// The id of the only stream of this kind.
    pub const ID: &str = "origin";
}

pub enum OriginCommand {
    /// Does nothing if another process was first.
    Create { log: LogId, blobs: StoreId },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum OriginEvent {
    LogCreated { log: LogId, blobs: StoreId },
}

crate::aggregate!(Origin, stream: "log" / str, command: OriginCommand, event: OriginEvent);

impl Origin {
    fn decide(&self, OriginCommand::Create { log, blobs }: OriginCommand) -> Result<Vec<OriginEvent>> {
        Ok(if self.created { vec![] } else { vec![OriginEvent::LogCreated { log, blobs }] })
    }

    fn evolve(&mut self, _: OriginEvent) {
        self.created = true;
    }
}
