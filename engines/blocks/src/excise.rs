//! Takes files out of packs whose every tree is live. Each pack gets heirs of its own, so whoever
//! names a pack, to read it or to give it up, can follow it alone.

use std::collections::{BTreeSet, HashSet};

use graven_values::{Code, Hash, NewPack, PackId, Result};

use crate::block::Header;
use crate::listing::{is_root_size, parts_of};
use crate::packer::Packer;
use crate::repack::transfer;
use crate::{Erased, Packs, Reader, pack, parallel};

/// Those that hold any of the blocks. It reads only indexes.
pub fn packs_holding(store: &dyn Packs, packs: &[PackId], blocks: &HashSet<Hash>) -> Result<HashSet<PackId>> {
    let found = parallel::map(packs.iter(), |&id| match pack::load_index(store, id) {
        Ok(index) => Ok(index.iter().any(|(_, header)| blocks.contains(&header.hash)).then_some(id)),
        Err(error) if error.code == Code::NotFound => Ok(None),
        Err(error) => Err(error),
    })?;
    Ok(found.into_iter().flatten().collect())
}

pub struct Excision<'a> {
    store: &'a dyn Packs,
    source: Reader<'a>,
    /// The blocks that only the erased files have.
    doomed: HashSet<Hash>,
    /// The erased files that a tree in the packs lists.
    pub files: BTreeSet<Hash>,
    /// The packs that hold a doomed block, or one that rests on such.
    pub packs: Vec<PackId>,
}

impl<'a> Excision<'a> {
    /// `packs` must hold all that their trees need. It writes nothing.
    pub fn plan(store: &'a dyn Packs, packs: &[PackId], erased: &Erased) -> Result<Self> {
        let source = Reader::open(store, packs)?;
        let indexes = parallel::map(packs.iter(), |id| pack::load_index(store, *id))?;
        let (mut files, mut doomed, mut needed) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        for root in roots_among(&source, indexes.iter().flatten().map(|(_, header)| header))? {
            for (_, file) in source.tree(root)?.files() {
                if erased.contains(&file.hash) {
                    files.insert(file.hash);
                    doomed.extend(file.blocks.iter().copied());
                // A file that was erased before has lost blocks, and needs none of the others.
                } else if source.locate(&file.blocks).is_ok() {
                    needed.extend(file.blocks.iter().copied());
                }
            }
        }
        doomed.retain(|hash| !needed.contains(hash));
        let is_touched = |header: &Header| doomed.contains(&header.hash) || rests_on(header, &doomed);
        let touched =
            packs.iter().zip(&indexes).filter(|(_, index)| index.iter().any(|(_, it)| is_touched(it)));
        let packs = touched.map(|(id, _)| *id).collect();
        Ok(Self { store, source, doomed, files, packs })
    }

    /// Writes the heirs of one of `packs`. They rest on no block that it did not rest on.
    pub fn rewrite(&self, id: PackId) -> Result<Vec<NewPack>> {
        let index = pack::load_index(self.store, id)?;
        let kept = index.iter().map(|(_, header)| &header.hash).filter(|hash| !self.doomed.contains(hash));
        let places = self.source.locate(kept)?;
        if places.is_empty() {
            // A reader takes a pack without an heir for lost, and no pack is empty.
            let packer = Packer::new(self.store, &[])?;
            packer.add(&[0])?;
            return packer.flush().map(|()| packer.into_packs());
        }
        let (as_encoded, whole) =
            places.into_iter().partition(|place| place.pack == id && !rests_on(&place.header, &self.doomed));
        transfer(self.store, &self.source, as_encoded, whole)
    }
}

fn rests_on(header: &Header, blocks: &HashSet<Hash>) -> bool {
    header.bases().iter().any(|base| blocks.contains(base))
}

/// A user's file may look like a root, but then its listing is not in the packs.
fn roots_among<'h>(source: &Reader, headers: impl Iterator<Item = &'h Header>) -> Result<Vec<Hash>> {
    let likely = headers.filter(|header| is_root_size(header.size as usize));
    let (places, mut roots) = (source.locate(likely.map(|header| &header.hash))?, vec![]);
    for batch in Reader::batches(&places) {
        for (place, content) in batch.iter().zip(source.contents(batch)?) {
            let is_root = parts_of(&content).is_ok_and(|parts| source.locate(&parts).is_ok());
            roots.extend(is_root.then_some(place.header.hash));
        }
    }
    Ok(roots)
}
