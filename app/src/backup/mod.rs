//! Export and import of a log with its packs. Both work on the storage itself, and read no view.

mod archive;
mod chain;
mod export;
mod import;

use std::collections::{BTreeMap, BTreeSet};

use cqrs_es::Aggregate;
use graven_domain::origin::OriginEvent;
use graven_domain::pack::{Pack, PackEvent};
use graven_domain::{Position, Record};
use graven_store::{Blobs, Log};
use graven_values::{LogId, PackId, Result, StoreId};
use serde::{Deserialize, Serialize};

use crate::Storage;

/// A log and its blob store, opened without being given a first event.
pub struct Backup {
    log: Log,
    blobs: Blobs,
}

/// What an export wrote, or an import added.
#[derive(Serialize)]
pub struct Copied {
    pub events: u64,
    pub packs: u64,
    /// Of those events and packs together.
    pub bytes: u64,
    /// Where the archive, or the log that took it, ends.
    pub last: Position,
    pub root: String,
}

impl Backup {
    pub fn open(storage: &Storage) -> Result<Self> {
        Ok(Self { log: Log::open(&storage.database()?)?, blobs: storage.blobs()? })
    }

    /// None while the log is empty.
    fn identity(&self) -> Result<Option<Identity>> {
        self.log.read(Position(0), 1)?.first().map(Identity::of).transpose()
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Identity {
    log: LogId,
    blobs: StoreId,
}

impl Identity {
    fn of(first: &Record) -> Result<Self> {
        first.decode().map(|OriginEvent::LogCreated { log, blobs }| Self { log, blobs })
    }
}

/// What a stretch of the log does to packs.
#[derive(Default)]
struct Ledger {
    /// Those that it adds and does not retire, with where it adds them.
    owned: BTreeMap<PackId, Position>,
    retired: BTreeSet<PackId>,
}

impl Ledger {
    fn follow(&mut self, record: &Record) -> Result<()> {
        let Some((Pack::TYPE, id)) = record.stream.split_once('/') else { return Ok(()) };
        let id = id.parse()?;
        match record.decode()? {
            PackEvent::PackAdded { .. } => drop(self.owned.insert(id, record.position)),
            PackEvent::PackReplaced { .. } => {}
            PackEvent::PackRetired {} => {
                self.owned.remove(&id);
                self.retired.insert(id);
            }
        }
        Ok(())
    }

    /// The stretches may overlap and come in any order, since a retired pack is never added again.
    fn merge(&mut self, other: Self) {
        self.owned.extend(other.owned);
        self.retired.extend(other.retired);
        self.owned.retain(|id, _| !self.retired.contains(id));
    }
}
