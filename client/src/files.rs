//! The blob store, by either road.

use std::ops::Range;

use graven_app::Session;
use graven_blocks::{Bytes, Packs, Reader, Tree, Writer};
use graven_values::{PackId, Result, Stored};

use crate::Client;
use crate::client::Road;

impl Client {
    /// Stores one file in packs of its own, as a run's files must be.
    pub fn store_file(&self, name: &str, bytes: &[u8]) -> Result<Stored> {
        let mut writer = Writer::new(self, &[])?;
        let tree = Tree::single(name, writer.add_bytes(bytes)?)?;
        let ([stored], _) = writer.finish([&tree])?;
        Ok(stored)
    }

    pub fn read_file(&self, stored: &Stored, name: &str) -> Result<Vec<u8>> {
        let reader = Reader::open(self, &stored.packs)?;
        reader.read(&reader.tree(stored.root)?, name)
    }

    fn with_packs<T>(&self, work: impl FnOnce(&dyn Packs) -> T) -> T {
        match &*self.road {
            Road::Remote(remote) => work(remote),
            Road::Local { app, principal, .. } => work(&Session::new(app.clone(), principal.clone())),
        }
    }
}

impl Packs for Client {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        self.with_packs(|packs| packs.put(id, bytes))
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        self.with_packs(|packs| packs.read(id, range))
    }

    fn size(&self, id: PackId) -> Result<u64> {
        self.with_packs(|packs| packs.size(id))
    }
}
