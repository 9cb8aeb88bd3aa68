//! Slow work on a repository's packs, done outside the log's lock while others change the dataset.

use std::ops::Range;

use graven_blocks::{Bytes, Packs};
use graven_values::{Code, Name, NewPack, PackId, Result};
use parking_lot::Mutex;

use crate::Session;

/// The blob store, remembering what is put into it and what is missed in it.
pub(crate) struct Watched<'a> {
    session: &'a Session,
    put: Mutex<Vec<NewPack>>,
    pub missed: Mutex<Vec<PackId>>,
}

impl<'a> Watched<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, put: Mutex::default(), missed: Mutex::default() }
    }

    fn note<T>(&self, id: PackId, read: Result<T>) -> Result<T> {
        read.inspect_err(|error| self.missed.lock().extend((error.code == Code::NotFound).then_some(id)))
    }
}

impl Packs for Watched<'_> {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        self.put.lock().push(NewPack { id, bytes: bytes.len() as u64 });
        self.session.put(id, bytes)
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        self.note(id, Packs::read(self.session, id, range))
    }

    fn size(&self, id: PackId) -> Result<u64> {
        self.note(id, self.session.size(id))
    }

    fn moved(&self, id: PackId) -> Result<Vec<PackId>> {
        self.session.moved(id)
    }
}

impl Session {
    /// Runs `attempt` until it has an answer. It is run again if it answers `None`, or if it misses
    /// bytes while one of the datasets has changed or a collection has taken its uploads. Only a last
    /// attempt that succeeds leaves packs behind.
    pub(crate) fn rewriting<T>(
        &self,
        datasets: &[Name],
        attempt: impl Fn(&dyn Packs) -> Result<Option<T>>,
    ) -> Result<T> {
        let revisions = || {
            self.look_again();
            self.read(|db| {
                datasets.iter().map(|name| db.dataset_revision(name)).collect::<Result<Vec<_>, _>>()
            })
        };
        loop {
            let (before, store) = (revisions()?, Watched::new(self));
            let (outcome, packs) = (attempt(&store), store.put.into_inner());
            let was_overtaken = || -> Result<bool> {
                Ok(revisions()? != before || self.any_retired(packs.iter().map(|pack| pack.id))?)
            };
            match outcome {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => {}
                Err(error)
                    if matches!(error.code, Code::NotFound | Code::Corrupt | Code::Conflict)
                        && was_overtaken()? => {}
                Err(error) => return self.abandon_if_failed(&packs, Err(error)),
            }
            self.abandon(&packs)?;
        }
    }
}
