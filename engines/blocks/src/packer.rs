//! Gathers new blocks from many threads into packs, and stores each pack as it fills.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use graven_values::{Error, Hash, NewPack, PackId, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::Packs;
use crate::block::{Block, Header};
use crate::decoder::Decoder;
use crate::pack::OpenPack;

pub(crate) struct Packer<'a> {
    pub known: Decoder<'a>,
    /// Blocks that some thread has undertaken to store.
    claimed: Mutex<HashSet<Hash>>,
    open: Mutex<OpenPack>,
    durable: Mutex<Durable>,
}

/// Only what the store has acknowledged, so that a failed write can never end up in a `Stored`.
#[derive(Default)]
struct Durable {
    packs: Vec<NewPack>,
    blocks: HashMap<Hash, (PackId, Header)>,
}

impl<'a> Packer<'a> {
    pub fn new(store: &'a dyn Packs, known: &[PackId]) -> Result<Self> {
        let known = Decoder::open(store, known)?;
        Ok(Self { known, claimed: Mutex::default(), open: Mutex::default(), durable: Mutex::default() })
    }

    pub fn knows(&self, hash: &Hash) -> bool {
        self.known.catalog.has(hash)
    }

    /// True just once for a block that is lacking. The caller must then `push` it.
    pub fn claim(&self, hash: Hash) -> bool {
        !self.knows(&hash) && self.claimed.lock().insert(hash)
    }

    pub fn add(&self, content: &[u8]) -> Result<Hash> {
        let hash = Hash::of(content);
        if self.claim(hash) {
            self.push(Block::plain(hash, content))?;
        }
        Ok(hash)
    }

    pub fn push(&self, block: Block) -> Result<()> {
        let mut open = self.open.lock();
        open.push(block);
        if open.is_full() { self.put(open) } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        let open = self.open.lock();
        if open.is_empty() { Ok(()) } else { self.put(open) }
    }

    fn put(&self, mut open: MutexGuard<OpenPack>) -> Result<()> {
        // Taken before `open` is let go, so that however slow the store is, only two packs are in
        // memory: one on its way and one filling.
        let mut durable = self.durable.lock();
        let full = mem::take(&mut *open);
        drop(open);
        let below = self.known.catalog.closure(full.bases().filter(|base| self.knows(base)))?;
        let (bytes, index) = full.seal(BTreeSet::from_iter(below.iter().map(|place| place.pack)).into_iter());
        let pack = NewPack { id: PackId::random(), bytes: bytes.len() as u64 };
        self.known.store.put(pack.id, bytes)?;
        durable.packs.push(pack);
        durable.blocks.extend(index.into_iter().map(|header| (header.hash, (pack.id, header))));
        Ok(())
    }

    /// The durable packs that hold these blocks and all that they rest on, sorted.
    pub fn packs_of<'h>(&self, hashes: impl Iterator<Item = &'h Hash>) -> Result<Vec<PackId>> {
        let durable = self.durable.lock();
        let (mut packs, mut old) = (BTreeSet::new(), Vec::new());
        for hash in hashes {
            if let Some((pack, header)) = durable.blocks.get(hash) {
                packs.insert(*pack);
                old.extend(header.bases());
            } else if self.knows(hash) {
                old.push(hash);
            } else {
                return Err(Error::internal(format!(
                    "a tree needs block {hash:?}, which this writer did not store"
                )));
            }
        }
        packs.extend(self.known.catalog.closure(old)?.iter().map(|place| place.pack));
        Ok(packs.into_iter().collect())
    }

    pub fn into_packs(self) -> Vec<NewPack> {
        self.durable.into_inner().packs
    }
}
