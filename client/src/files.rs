//! The blob store, by either road.

use std::ops::Range;
use std::path::{Path, PathBuf};

use graven_blocks::{Bytes, Packs, Reader, Skip, Tree, Working, Writer};
use graven_values::{Code, Error, Name, OrFail, PackId, Result, Stored};

use crate::Client;
use crate::client::Road;
use crate::folder::Folder;

const RETRIES: usize = 4;

impl Client {
    /// Stores one file in packs of its own.
    pub fn store_file(&self, name: &str, bytes: &[u8]) -> Result<Stored> {
        self.store(&[], |writer| Tree::single(name, writer.add_bytes(bytes)?))
    }

    /// Stores a folder, or a file under `name`, in packs of its own.
    pub fn store_local(&self, local: &Path, name: &str) -> Result<Stored> {
        let missing = format!("cannot read {}", local.display());
        let real = std::fs::canonicalize(local).or_fail(Code::NotFound, &missing)?;
        let Some((folder, own)) = real.parent().zip(real.file_name()).filter(|_| !real.is_dir()) else {
            let home = if let Road::Local(home) = &*self.road { Some(&*home.storage.home) } else { None };
            return self.store_input(&mut Folder::open(&real, home)?);
        };
        self.store(&[], |writer| match writer.add_paths(folder, &[own.into()])?.files().next() {
            Some((_, file)) => Tree::single(name, file.clone()),
            None => Err(Error::invalid(format!("{missing}: it is no plain file"))),
        })
    }

    /// Stores these files and folders under `folder`, except for the blocks that `known` packs have.
    pub fn store_paths(&self, folder: &Path, paths: &[PathBuf], known: &[PackId]) -> Result<Stored> {
        self.store(known, |writer| writer.add_paths(folder, paths))
    }

    /// Stores all that a folder holds, in packs of its own.
    pub fn store_folder(&self, folder: &Path) -> Result<Stored> {
        self.store(&[], |writer| writer.add_folder(folder))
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
        self.reading(stored, |_, tree| Ok(tree))
    }

    /// Makes a folder of graven's own hold just these files, whatever it held, and returns their tree.
    pub fn checkout(&self, stored: &Stored, working: &mut Working) -> Result<Tree> {
        self.reading(stored, |reader, tree| {
            reader.checkout(&tree, working, &|_| false, |_, _| Ok(())).map(|_| tree)
        })
    }

    /// Runs `commit` with the packs that a commit to this branch may rest on, and again with a new list
    /// if collection has retired one of them meanwhile.
    pub fn with_usable_packs<T>(
        &self,
        dataset: &Name,
        branch: &str,
        mut commit: impl FnMut(&[PackId]) -> Result<T>,
    ) -> Result<T> {
        while_packs_go(|| commit(&self.usable_packs(dataset, branch)?))
    }

    /// Runs `read` again if collection rewrites a pack under it: a new reader finds the new packs.
    /// The tree lacks the files that were erased from it.
    pub fn reading<T>(&self, stored: &Stored, mut read: impl FnMut(&Reader, Tree) -> Result<T>) -> Result<T> {
        // Asked after the packs are opened, so that no erasure that they show is missed.
        self.reading_listed(stored, |reader, tree| read(reader, tree.without(&self.erased_in(stored)?)))
    }

    /// `reading`, with the tree as it is listed.
    pub(crate) fn reading_listed<T>(
        &self,
        stored: &Stored,
        mut read: impl FnMut(&Reader, Tree) -> Result<T>,
    ) -> Result<T> {
        while_packs_go(|| {
            let reader = Reader::open(self, &stored.packs)?;
            read(&reader, reader.tree(stored.root)?)
        })
    }

    fn store(&self, known: &[PackId], add: impl FnOnce(&mut Writer) -> Result<Tree>) -> Result<Stored> {
        let mut writer = Writer::new(self, known)?;
        let tree = add(&mut writer)?;
        let ([stored], _) = writer.finish([&tree])?;
        Ok(stored)
    }

    /// `folder` must be new or empty.
    pub fn restore(&self, stored: &Stored, folder: &Path) -> Result<()> {
        self.reading(stored, |reader, tree| reader.restore(&tree, folder))
    }

    pub fn read_file(&self, stored: &Stored, name: &str) -> Result<Vec<u8>> {
        self.reading(stored, |reader, tree| reader.read(&tree, name))
    }

    fn with_packs<T>(&self, work: impl FnOnce(&dyn Packs) -> Result<T>) -> Result<T> {
        self.check_wanted()?;
        match &*self.road {
            Road::Remote(remote) => work(remote),
            Road::Local(home) => home.request(|session| work(&session)),
        }
    }
}

fn lost_a_pack(error: &Error) -> bool {
    match error.code {
        Code::NotFound => error.message.contains("pack"),
        Code::Conflict => error.hint.as_deref() == Some("store the files again"),
        _ => false,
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

    fn moved(&self, id: PackId) -> Result<Vec<PackId>> {
        self.with_packs(|packs| packs.moved(id))
    }
}

fn while_packs_go<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..RETRIES {
        match attempt() {
            Err(error) if lost_a_pack(&error) => {}
            result => return result,
        }
    }
    attempt()
}
