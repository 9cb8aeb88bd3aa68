//! The blob store, by either road.

use std::ops::Range;
use std::path::{Path, PathBuf};

use graven_app::Session;
use graven_blocks::{Bytes, Packs, Reader, Skip, Tree, Working, Writer};
use graven_values::{PackId, Result, Stored};

use crate::Client;
use crate::client::Road;

impl Client {
    /// Stores one file in packs of its own.
    pub fn store_file(&self, name: &str, bytes: &[u8]) -> Result<Stored> {
        self.store(&[], |writer| Tree::single(name, writer.add_bytes(bytes)?))
    }

    /// Stores these files and folders under `folder`, except for the blocks that `known` packs have.
    pub fn store_paths(&self, folder: &Path, paths: &[PathBuf], known: &[PackId]) -> Result<Stored> {
        self.store(known, |writer| writer.add_paths(folder, paths))
    }

    /// Stores all that a folder holds, in packs of its own.
    pub fn store_folder(&self, folder: &Path) -> Result<Stored> {
        self.store(&[], |writer| writer.add_folder(folder))
    }

    /// Stores a folder but for what is skipped, or one file, except for the blocks that `known` packs have.
    pub fn store_input(&self, path: &Path, skip: Skip, known: &[PackId]) -> Result<Stored> {
        match (path.is_dir(), path.parent(), path.file_name()) {
            (false, Some(folder), Some(name)) => self.store_paths(folder, &[name.into()], known),
            _ => self.store(known, |writer| writer.add_working(&mut Working::new(path), skip)),
        }
    }

    /// Stores what a working folder holds, as the successor of `parent`, which lies in the `known` packs.
    pub fn store_working(
        &self,
        working: &mut Working,
        skip: Skip,
        known: &[PackId],
        parent: Option<&Stored>,
    ) -> Result<Stored> {
        self.store(known, |writer| {
            if let Some(parent) = parent {
                writer.follow(&self.tree(parent)?);
            }
            writer.add_working(working, skip)
        })
    }

    pub fn tree(&self, stored: &Stored) -> Result<Tree> {
        Reader::open(self, &stored.packs)?.tree(stored.root)
    }

    /// Makes a folder of graven's own hold just these files, whatever it held, and returns their tree.
    pub fn checkout(&self, stored: &Stored, working: &mut Working) -> Result<Tree> {
        let reader = Reader::open(self, &stored.packs)?;
        let tree = reader.tree(stored.root)?;
        reader.checkout(&tree, working, &|_| false, |_| Ok(()))?;
        Ok(tree)
    }

    fn store(&self, known: &[PackId], add: impl FnOnce(&mut Writer) -> Result<Tree>) -> Result<Stored> {
        let mut writer = Writer::new(self, known)?;
        let tree = add(&mut writer)?;
        let ([stored], _) = writer.finish([&tree])?;
        Ok(stored)
    }

    /// `folder` must be new or empty.
    pub fn restore(&self, stored: &Stored, folder: &Path) -> Result<()> {
        let reader = Reader::open(self, &stored.packs)?;
        reader.restore(&reader.tree(stored.root)?, folder)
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
