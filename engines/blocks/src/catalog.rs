//! Where each block of a set of packs lies, and what it rests on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use graven_values::{Code, Error, Hash, PackId, Result};

use crate::block::Header;
use crate::{Packs, pack, parallel};

/// The longest chain of blocks that rest on one another.
pub(crate) const MAX_DEPTH: u8 = 8;

pub(crate) struct Place {
    pub pack: PackId,
    pub offset: u64,
    /// Where the last block of the pack ends.
    pub blocks_end: u64,
    pub header: Header,
    /// 0 if the block rests on no other, or else one more than its deepest base.
    pub depth: u8,
    /// How many blocks of the catalog rest directly on this one.
    pub users: u32,
}

impl Place {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.header.stored)
    }
}

/// Holds a block only if it holds all that the block rests on, each at a lesser depth. So whatever
/// the indexes say, following bases ends, within `MAX_DEPTH` steps.
pub(crate) struct Catalog {
    /// The packs asked for: sorted, each once. A place may name one that took over from these.
    packs: Vec<PackId>,
    places: HashMap<Hash, Place>,
}

type Index = Vec<(u64, Header)>;

impl Catalog {
    /// A block that several packs hold is taken where it is shallowest, and then from the lowest id,
    /// whatever the order of `ids`.
    pub fn load(store: &dyn Packs, ids: &[PackId]) -> Result<Self> {
        let packs: Vec<_> = BTreeSet::from_iter(ids.iter().copied()).into_iter().collect();
        let mut waiting = Vec::new();
        for (pack, index) in load_indexes(store, &packs)? {
            let blocks_end = index.last().map_or(0, |(offset, header)| offset + u64::from(header.stored));
            let place = |(offset, header)| Place { pack, offset, blocks_end, header, depth: 0, users: 0 };
            waiting.extend(index.into_iter().map(place));
        }
        let mut places = HashMap::<Hash, Place>::with_capacity(waiting.len());
        for depth in 0..=MAX_DEPTH {
            let is_ready =
                |place: &mut Place| place.header.bases().iter().all(|base| places.contains_key(base));
            for place in waiting.extract_if(.., is_ready).collect::<Vec<_>>() {
                places.entry(place.header.hash).or_insert(Place { depth, ..place });
            }
        }
        for base in places.values().flat_map(|place| place.header.bases()).copied().collect::<Vec<_>>() {
            places.entry(base).and_modify(|place| place.users += 1);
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
        self.places.get(hash).ok_or_else(|| {
            Error::corrupt(format!(
                "block {hash:?}, or one that it rests on, is in none of the packs named for it"
            ))
        })
    }

    /// These blocks and all that they rest on, each once.
    pub fn closure<'h>(&self, hashes: impl IntoIterator<Item = &'h Hash>) -> Result<Vec<&Place>> {
        let mut seen = HashSet::new();
        let fresh = hashes.into_iter().filter(|hash| seen.insert(**hash));
        let mut places = fresh.map(|hash| self.find(hash)).collect::<Result<Vec<_>>>()?;
        let mut next = 0;
        while let Some(&place) = places.get(next) {
            for base in place.header.bases().iter().filter(|base| seen.insert(**base)) {
                places.push(self.find(base)?);
            }
            next += 1;
        }
        Ok(places)
    }
}

/// The indexes of these packs or, for one that is gone, of those that it moved to.
fn load_indexes(store: &dyn Packs, ids: &[PackId]) -> Result<BTreeMap<PackId, Index>> {
    let (mut indexes, mut asked) = (BTreeMap::new(), BTreeSet::from_iter(ids.iter().copied()));
    let mut round = ids.to_vec();
    while !round.is_empty() {
        let found = parallel::map(round.iter(), |&id| match pack::load_index(store, id) {
            Ok(index) => Ok((Some((id, index)), Vec::new())),
            Err(error) if error.code == Code::NotFound => match store.moved(id)? {
                heirs if heirs.is_empty() => Err(error),
                heirs => Ok((None, heirs)),
            },
            Err(error) => Err(error),
        })?;
        round.clear();
        for (index, heirs) in found {
            indexes.extend(index);
            round.extend(heirs.into_iter().filter(|heir| asked.insert(*heir)));
        }
    }
    Ok(indexes)
}
