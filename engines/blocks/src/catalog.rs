//! Where each block of a set of packs lies.

use std::collections::HashMap;

use graven_values::{Error, Hash, PackId, Result};

use crate::block::Header;
use crate::{Packs, pack, parallel};

pub(crate) struct Place {
    pub pack: PackId,
    pub offset: u64,
    pub header: Header,
}

impl Place {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.header.stored)
    }
}

pub(crate) struct Catalog {
    /// Sorted, each once.
    packs: Vec<PackId>,
    places: HashMap<Hash, Place>,
}

impl Catalog {
    /// A block that several packs hold is taken from the lowest id, whatever the order of `ids`.
    pub fn load(store: &dyn Packs, ids: &[PackId]) -> Result<Self> {
        let mut packs = ids.to_vec();
        packs.sort_unstable();
        packs.dedup();
        let indexes = parallel::map(packs.iter(), |&id| pack::load_index(store, id))?;
        let mut places = HashMap::with_capacity(indexes.iter().map(Vec::len).sum());
        for (&pack, index) in packs.iter().zip(indexes) {
            for (offset, header) in index {
                places.entry(header.hash).or_insert(Place { pack, offset, header });
            }
        }
        Ok(Self { packs, places })
    }

    pub fn packs(&self) -> &[PackId] {
        &self.packs
    }

    pub fn has(&self, hash: &Hash) -> bool {
        self.places.contains_key(hash)
    }

    pub fn find(&self, hash: &Hash) -> Result<&Place> {
        let missing = || Error::corrupt(format!("block {hash:?} is in none of the packs named for it"));
        self.places.get(hash).ok_or_else(missing)
    }
}
