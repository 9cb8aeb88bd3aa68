//! Packs: moving their bytes, giving them an owner, and deleting the retired ones.

use std::collections::BTreeSet;
use std::ops::Range;

use graven_blocks::{Bytes, Packs, Reader, check_upload};
use graven_domain::Position;
use graven_domain::access::Role;
use graven_domain::pack::{Owner, Pack, PackCommand};
use graven_projections::{Db, Fault};
use graven_store::Decision;
use graven_values::{Code, Error, NewPack, PackId, Result, Stored};

use crate::rewrite::Watched;
use crate::{App, Session, WriteOptions};

/// The position up to which retired packs have been deleted.
const SWEPT: &str = "packs/swept";

/// The blob store as one caller may use it.
impl Packs for Session {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        self.as_publisher()?;
        self.app.blobs.put(id, bytes)
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        self.may_read(id)?;
        self.app.blobs.read(id, range)
    }

    /// A reader asks this first. A retired pack counts as gone at once, so that no reader comes to rely
    /// on one whose file is about to be deleted.
    fn size(&self, id: PackId) -> Result<u64> {
        if self.any_retired([id])? {
            return Err(Error::not_found(format!("pack {id} has been deleted from the blob store")));
        }
        self.may_read(id)?;
        self.app.blobs.size(id)
    }

    /// The pack of an erased model or output went nowhere, and its reader is told why.
    fn moved(&self, id: PackId) -> Result<Vec<PackId>> {
        if self.require(Role::Read).is_err() {
            return Ok(vec![]);
        }
        if let Some(subject) = self.read_latest(|db| db.erased_with(id))? {
            self.check_not_erased(&subject)?;
        }
        self.read_latest(|db| db.heirs(id))
    }
}

impl Session {
    /// Stores a pack that another process built. Later commits will trust its index, so every
    /// block is checked.
    pub fn receive_pack(&self, id: PackId, bytes: Bytes) -> Result<()> {
        self.as_publisher()?;
        let store = Watched::new(self);
        match check_upload(&bytes, &store) {
            Ok(()) => self.put(id, bytes),
            Err(_) if self.any_retired(store.missed.into_inner())? => Err(rests_on_retired()),
            Err(error) if error.code == Code::Corrupt => Err(Error { code: Code::InvalidInput, ..error }),
            Err(error) => Err(error),
        }
    }

    /// Checks that the trees are whole in the blob store, and returns their packs that are not `known`.
    pub(crate) fn uploaded<'a>(
        &self,
        trees: impl IntoIterator<Item = &'a Stored>,
        known: &[PackId],
    ) -> Result<Vec<NewPack>> {
        let trees: Vec<_> = trees.into_iter().collect();
        let named: BTreeSet<_> = trees.iter().flat_map(|tree| &tree.packs).copied().collect();
        let new = &named - &known.iter().copied().collect();
        let checked = trees.iter().try_for_each(|tree| Reader::open(self, &tree.packs)?.check(tree));
        let sized = |id: &PackId| Ok(NewPack { id: *id, bytes: self.size(*id)? });
        let found = checked.and_then(|()| new.iter().map(sized).collect());
        if found.is_ok() || !self.any_retired(named)? {
            return found;
        }
        self.abandon_if_failed(&new.iter().flat_map(sized).collect::<Vec<_>>(), Err(rests_on_retired()))
    }

    /// Readers of packs ask from many threads, so this leaves the session's position alone.
    pub(crate) fn read_latest<T>(&self, query: impl Fn(&Db) -> Result<T, Fault>) -> Result<T> {
        self.app.views.read(self.app.log.size()?, query)
    }

    /// A `market` token reads learnwares, and no other pack.
    fn may_read(&self, id: PackId) -> Result<()> {
        self.require(Role::Read).or_else(|refusal| match self.read_latest(|db| db.owner(id))? {
            Some(Owner::Learnware { .. }) => Ok(()),
            _ => Err(refusal),
        })
    }

    pub(crate) fn any_retired(&self, packs: impl IntoIterator<Item = PackId>) -> Result<bool> {
        for id in packs {
            if self.read_latest(|db| db.is_retired(id))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Leaves no bytes behind from a write that was refused. One that failed in the database may
    /// yet have been committed, and the log will not abandon a pack that has an owner.
    pub(crate) fn abandon_if_failed<T>(&self, packs: &[NewPack], written: Result<T>) -> Result<T> {
        if written.is_err()
            && let Err(error) = self.abandon(packs)
        {
            tracing::warn!("unused packs are left in the blob store: {error}");
        }
        written
    }

    pub(crate) fn abandon(&self, packs: &[NewPack]) -> Result<()> {
        if packs.is_empty() {
            return Ok(());
        }
        let packs = packs.to_vec();
        self.append(&WriteOptions::default(), move |tx| abandon(tx, &packs)).map(drop)
    }
}

fn rests_on_retired() -> Error {
    Error::conflict("a pack that the files rest on has been retired").hint("store the files again")
}

pub(crate) fn add(tx: &mut Decision, owner: &Owner, packs: &[NewPack]) -> Result<()> {
    let add = |pack: &NewPack| PackCommand::Add { owner: owner.clone(), bytes: pack.bytes };
    packs.iter().try_for_each(|pack| tx.execute::<Pack>(&pack.id, add(pack)).map(drop))
}

/// A pack that an erasure has replaced takes its heirs with it.
pub(crate) fn retire(tx: &mut Decision, ids: &[PackId]) -> Result<()> {
    ids.iter().try_for_each(|id| {
        tx.execute::<Pack>(id, PackCommand::Retire)?;
        let heirs = tx.state::<Pack>(id)?.heirs().to_vec();
        retire(tx, &heirs)
    })
}

pub(crate) fn abandon(tx: &mut Decision, packs: &[NewPack]) -> Result<()> {
    packs.iter().try_for_each(|pack| tx.execute::<Pack>(&pack.id, PackCommand::Abandon).map(drop))
}

impl App {
    /// The event is durable whether or not this works, and the next sweep starts where it stopped.
    pub(crate) fn sweep_or_warn(&self) {
        if let Err(error) = self.sweep() {
            tracing::warn!("retired packs are not deleted yet: {error}");
        }
    }

    pub(crate) fn sweep(&self) -> Result<()> {
        let (noted, size) = (
            self.log.note(SWEPT)?.and_then(|bytes| bytes.try_into().ok()).map(u64::from_be_bytes),
            self.log.size()?,
        );
        // A cursor past the end is from before the log was restored.
        let swept = noted.filter(|swept| *swept <= size.0).unwrap_or(0);
        if noted.is_some_and(|noted| noted != swept) {
            self.log.set_note(SWEPT, None)?;
        }
        let retired = self.views.read(size, |db| db.retired_packs(Position(swept)))?;
        retired.iter().try_for_each(|(_, id)| self.blobs.delete(*id))?;
        retired
            .last()
            .map_or(Ok(()), |(position, _)| self.log.set_note(SWEPT, Some(&position.0.to_be_bytes())))
    }
}
