//! Packs in memory, and the steps that most tests take.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use graven_blocks::{Bytes, Packs, Reader, Tree, Writer, check_upload};
use graven_values::{Error, NewPack, PackId, Result, Stored};
use parking_lot::Mutex;
use tempfile::TempDir;

#[derive(Default)]
pub struct Memory {
    pub packs: Mutex<BTreeMap<PackId, Bytes>>,
    pub reads: AtomicUsize,
    pub bytes_read: AtomicUsize,
    /// The put with this number, from 1, fails.
    pub failing_put: AtomicUsize,
    puts: AtomicUsize,
}

impl Packs for Memory {
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()> {
        if self.puts.fetch_add(1, Relaxed) + 1 == self.failing_put.load(Relaxed) {
            return Err(Error::unavailable("the disk is full"));
        }
        check_upload(&bytes, self)?;
        assert!(self.packs.lock().insert(id, bytes).is_none());
        Ok(())
    }

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.pack(id)?.slice(range.start as usize..range.end as usize);
        self.reads.fetch_add(1, Relaxed);
        self.bytes_read.fetch_add(bytes.len(), Relaxed);
        Ok(bytes)
    }

    fn size(&self, id: PackId) -> Result<u64> {
        Ok(self.pack(id)?.len() as u64)
    }
}

impl Memory {
    pub fn pack(&self, id: PackId) -> Result<Bytes> {
        self.packs.lock().get(&id).cloned().ok_or_else(|| Error::not_found("no such pack"))
    }

    pub fn total(&self) -> usize {
        self.packs.lock().values().map(Bytes::len).sum()
    }

    pub fn retire(&self, packs: &[NewPack]) {
        self.packs.lock().retain(|id, _| packs.iter().all(|pack| pack.id != *id));
    }

    pub fn commit(&self, dir: &Path, known: &[PackId]) -> (Tree, Stored, Vec<NewPack>) {
        let mut writer = Writer::new(self, known).unwrap();
        let tree = writer.add_folder(dir).unwrap();
        let ([stored], packs) = writer.finish([&tree]).unwrap();
        (tree, stored, packs)
    }

    /// Stores one file, named `data`.
    pub fn store(&self, bytes: &[u8], known: &[PackId]) -> (Stored, Vec<NewPack>) {
        let mut writer = Writer::new(self, known).unwrap();
        let tree = Tree::single("data", writer.add_bytes(bytes).unwrap()).unwrap();
        let ([stored], packs) = writer.finish([&tree]).unwrap();
        (stored, packs)
    }

    /// Stores the next version of `data`, and says how many bytes that added.
    pub fn follow(&self, parent: &Stored, bytes: &[u8]) -> (Stored, u64) {
        let mut writer = Writer::new(self, &parent.packs).unwrap();
        writer.follow(&self.tree(parent));
        let tree = Tree::single("data", writer.add_bytes(bytes).unwrap()).unwrap();
        let ([stored], packs) = writer.finish([&tree]).unwrap();
        (stored, packs.iter().map(|pack| pack.bytes).sum())
    }

    pub fn tree(&self, stored: &Stored) -> Tree {
        Reader::open(self, &stored.packs).unwrap().tree(stored.root).unwrap()
    }

    pub fn load(&self, stored: &Stored) -> Result<Vec<u8>> {
        let reader = Reader::open(self, &stored.packs)?;
        reader.read(&reader.tree(stored.root)?, "data")
    }

    pub fn checkout(&self, stored: &Stored) -> TempDir {
        let (reader, dir) = (Reader::open(self, &stored.packs).unwrap(), TempDir::new().unwrap());
        reader.check(stored).unwrap();
        reader.restore(&reader.tree(stored.root).unwrap(), dir.path()).unwrap();
        dir
    }
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// A folder from `path=content` words. A path that ends in `/` is a folder.
pub fn folder(words: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    for word in words.split_whitespace() {
        let (path, content) = word.split_once('=').unwrap_or((word, ""));
        if path.ends_with('/') {
            fs::create_dir_all(dir.path().join(path)).unwrap();
        } else {
            fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
            fs::write(dir.path().join(path), content).unwrap();
        }
    }
    dir
}
