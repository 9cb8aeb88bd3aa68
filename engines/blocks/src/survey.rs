//! Reads trees to the last byte, and finds which packs are damaged and which files that costs.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use graven_values::{Code, Hash, PackId, Result};

use crate::catalog::Place;
use crate::repack::listing_of;
use crate::{Erased, Packs, Reader, pack, parallel};

/// A block that many trees share is read once.
pub struct Survey<'a> {
    store: &'a dyn Packs,
    /// Whether each pack's index can be read.
    indexes: HashMap<PackId, bool>,
    /// Whether each block, by pack and offset, can be.
    blocks: HashMap<(PackId, u64), bool>,
    last: Option<(Vec<PackId>, Reader<'a>)>,
    /// Each damaged or missing pack, with the first fault that was found in it.
    pub damaged: BTreeMap<PackId, String>,
}

impl<'a> Survey<'a> {
    pub fn new(store: &'a dyn Packs) -> Self {
        Self { store, indexes: HashMap::new(), blocks: HashMap::new(), last: None, damaged: BTreeMap::new() }
    }

    /// `None` if the tree is whole. Otherwise the files that are lost, of which none can be named if
    /// the listing is.
    pub fn tree(&mut self, root: Hash, packs: &[PackId], erased: &Erased) -> Result<Option<Vec<PathBuf>>> {
        let readable = self.readable(packs)?;
        let reader = match self.last.take() {
            Some((same, reader)) if same == readable => reader,
            _ => Reader::open(self.store, &readable)?,
        };
        let lost =
            self.lost(&reader, root, erased)?.or_else(|| (readable.len() < packs.len()).then(Vec::new));
        self.last = Some((readable, reader));
        Ok(lost)
    }

    fn readable(&mut self, packs: &[PackId]) -> Result<Vec<PackId>> {
        let new: Vec<_> = packs.iter().copied().filter(|id| !self.indexes.contains_key(id)).collect();
        let faults = parallel::map(new.iter(), |id| fault(pack::load_index(self.store, *id)))?;
        for (id, fault) in new.into_iter().zip(faults) {
            self.indexes.insert(id, fault.is_none());
            self.damaged.extend(fault.map(|fault| (id, fault)));
        }
        Ok(packs.iter().copied().filter(|id| self.indexes[id]).collect())
    }

    fn lost(&mut self, reader: &Reader, root: Hash, erased: &Erased) -> Result<Option<Vec<PathBuf>>> {
        let tree = reader.tree(root).map(|tree| tree.without(erased));
        let Ok(tree) = tree else {
            fault(tree)?;
            self.read(reader, [root].iter().chain(&listing_of(reader, root).unwrap_or_default()))?;
            return Ok(Some(vec![]));
        };
        self.read(reader, tree.files().flat_map(|(_, file)| &file.blocks))?;
        let lost = tree.files().filter(|(_, file)| !self.are_intact(reader, &file.blocks));
        Ok(Some(lost.map(|(path, _)| path.to_owned()).collect::<Vec<_>>()).filter(|lost| !lost.is_empty()))
    }

    fn are_intact(&self, reader: &Reader, hashes: &[Hash]) -> bool {
        reader.locate(hashes).is_ok_and(|places| places.iter().all(|place| self.blocks[&key(place)]))
    }

    /// Reads the blocks that have not been read, and all that they rest on.
    fn read<'h>(&mut self, reader: &Reader, hashes: impl Iterator<Item = &'h Hash>) -> Result<()> {
        let mut waiting: Vec<_> = hashes.flat_map(|hash| reader.locate([hash])).flatten().collect();
        let mut fresh = vec![];
        while let Some(place) = waiting.pop() {
            if let Entry::Vacant(unread) = self.blocks.entry(key(place)) {
                unread.insert(true);
                waiting.extend(reader.locate(place.header.bases())?);
                fresh.push(place);
            }
        }
        fresh.sort_by_key(|place| key(place));
        let faults = parallel::map(Reader::batches(&fresh).into_iter(), |batch| faults_in(reader, batch))?;
        let mut faults: Vec<_> = faults.into_iter().flatten().collect();
        faults.sort_by_key(|(place, _)| place.depth);
        for (place, fault) in faults {
            // A block that rests on a damaged one says nothing against its own pack.
            if self.are_intact(reader, place.header.bases()) {
                self.damaged.entry(place.pack).or_insert(fault);
            }
            self.blocks.insert(key(place), false);
        }
        Ok(())
    }
}

fn key(place: &Place) -> (PackId, u64) {
    (place.pack, place.offset)
}

fn faults_in<'p>(reader: &Reader, batch: &[&'p Place]) -> Result<Vec<(&'p Place, String)>> {
    let mut faults = vec![];
    if fault(reader.contents(batch))?.is_some() {
        for place in batch {
            faults.extend(fault(reader.contents(&[place]))?.map(|fault| (*place, fault)));
        }
    }
    Ok(faults)
}

/// What is wrong with the bytes. A store that cannot be reached is an error, not damage.
fn fault<T>(read: Result<T>) -> Result<Option<String>> {
    match read {
        Err(error) if matches!(error.code, Code::Corrupt | Code::NotFound) => Ok(Some(error.message)),
        read => read.map(|_| None),
    }
}

/// Decodes every block that these packs hold, whether or not a tree names it. This is all that can
/// be recovered from them.
pub fn recover(store: &dyn Packs, packs: &[PackId], mut sink: impl FnMut(&[u8])) -> Result<()> {
    let reader = Reader::open(store, packs)?;
    for id in packs {
        let index = pack::load_index(store, *id)?;
        let places = reader.locate(index.iter().map(|(_, header)| &header.hash))?;
        for batch in Reader::batches(&places) {
            reader.contents(batch)?.iter().for_each(|content| sink(content));
        }
    }
    Ok(())
}
