//! Gathers new blocks from many threads into packs, and stores each pack as it fills.

use std::collections::{HashMap, HashSet};
use std::mem;

use graven_values::{Error, Hash, NewPack, PackId, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::Packs;
use crate::block::Block;
use crate::catalog::Catalog;
use crate::pack::OpenPack;

pub(crate) struct Packer<'a> {
    store: &'a dyn Packs,
    known: Catalog,
    /// Blocks that some thread has undertaken to store.
    claimed: Mutex<HashSet<Hash>>,
    open: Mutex<OpenPack>,
    durable: Mutex<Durable>,
}

/// Only what the store has acknowledged, so that a failed write can never end up in a `Stored`.
#[derive(Default)]
struct Durable {
    packs: Vec<NewPack>,
    blocks: HashMap<Hash, PackId>,
}

impl<'a> Packer<'a> {
    pub fn new(store: &'a dyn Packs, known: &[PackId]) -> Result<Self> {
        let known = Catalog::load(store, known)?;
        Ok(Self {
            store,
            known,
            claimed: Mutex::default(),
            open: Mutex::default(),
            durable: Mutex::default(),
        })
    }

    pub fn knows(&self, hash: &Hash) -> bool {
        self.known.has(hash)
    }

    /// True just once for a block that is lacking. The caller must then `push` it.
    pub fn claim(&self, hash: Hash) -> bool {
        !self.known.has(&hash) && self.claimed.lock().insert(hash)
    }

    pub fn add(&self, content: &[u8]) -> Result<Hash> {
        let hash = Hash::of(content);
        if self.claim(hash) {
            self.push(Block::encode(hash, content)?)?;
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
        let (bytes, index) = full.seal();
        let pack = NewPack { id: PackId::random(), bytes: bytes.len() as u64 };
        self.store.put(pack.id, bytes)?;
        durable.packs.push(pack);
        durable.blocks.extend(index.iter().map(|header| (header.hash, pack.id)));
        Ok(())
    }

    /// The durable pack that holds a block.
    pub fn pack_of(&self, hash: &Hash) -> Result<PackId> {
        let new = self.durable.lock().blocks.get(hash).copied();
        new.or_else(|| Some(self.known.find(hash).ok()?.pack)).ok_or_else(|| {
            Error::internal(format!("a tree needs block {hash:?}, which this writer did not store"))
        })
    }

    pub fn into_packs(self) -> Vec<NewPack> {
        self.durable.into_inner().packs
    }
}
