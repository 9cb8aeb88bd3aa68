//! Reads trees and files from a set of packs. Nothing is returned before it has matched its hash.

use std::path::Path;

use bytes::Bytes;
use graven_values::{Code, Error, Hash, OrFail, PackId, Result, Stored};

use crate::block::Block;
use crate::catalog::Place;
use crate::decoder::{Decoder, size_of};
use crate::listing::{Listing, MAX_LISTING_BYTES, parts_of};
use crate::packs::read_exactly;
use crate::{Entry, Erased, File, Packs, Tree, parallel};

/// Blocks this close in a pack are fetched in one read, along with what lies between them.
pub(crate) const GAP_BYTES: u64 = 16 << 10;
/// What one thread fetches and decodes at a time.
pub(crate) const BATCH_BYTES: u64 = 4 << 20;
/// The batches of one file that are in memory at once.
const BATCHES_AT_ONCE: usize = 16;

pub struct Reader<'a> {
    pub(crate) decoder: Decoder<'a>,
}

impl<'a> Reader<'a> {
    /// Loads the packs' indexes.
    pub fn open(packs: &'a dyn Packs, ids: &[PackId]) -> Result<Self> {
        Ok(Self { decoder: Decoder::open(packs, ids)? })
    }

    pub fn tree(&self, root: Hash) -> Result<Tree> {
        if root == Tree::default().root() {
            return Ok(Tree::default());
        }
        let parts = parts_of(&self.contents(&self.locate([&root])?)?[0])?;
        let places = self.locate(&parts)?;
        if size_of(&places) > MAX_LISTING_BYTES {
            return Err(Error::corrupt(format!("tree {root:?} claims more entries than a tree may hold")));
        }
        let mut listing = Listing(Vec::new());
        self.stream(&places, |part| {
            listing.0.extend_from_slice(part);
            Ok(())
        })?;
        let tree = listing.decode()?;
        // Equal trees must have equal roots, so there is only one way to write each.
        if tree.root() != root {
            return Err(Error::corrupt(format!("tree {root:?} does not match its root")));
        }
        Ok(tree)
    }

    pub fn read(&self, tree: &Tree, path: &str) -> Result<Vec<u8>> {
        let Some(Entry::File { file, .. }) = tree.get(path) else {
            let files = tree.files().map(|(path, _)| path.to_string_lossy());
            return Err(Error::not_found(format!("there is no stored file {path:?}")).suggest(path, files));
        };
        let mut bytes = Vec::new();
        self.stream_file(path.as_ref(), file, |part| {
            // Not before the first block: by then the size has been checked against the indexes.
            let room = bytes.try_reserve_exact(file.size as usize - bytes.len());
            room.or_fail(Code::Unavailable, format_args!("cannot hold {path:?} in memory"))?;
            bytes.extend_from_slice(part);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Checks that the tree decodes, has the stated counts, and has all its blocks and their bases in
    /// the packs that `stored` names, whichever packs this reader was opened on. It reads no file's bytes.
    pub fn check(&self, stored: &Stored) -> Result<()> {
        self.check_without(stored, &Erased::new())
    }

    /// `check`, for a tree that has lost these files on purpose.
    pub fn check_without(&self, stored: &Stored, erased: &Erased) -> Result<()> {
        if !stored.packs.is_sorted_by(|first, second| first < second) {
            return Err(Error::corrupt(format!("the packs of tree {:?} are not sorted", stored.root)));
        }
        if stored.packs != self.decoder.catalog.packs() {
            return Reader::open(self.decoder.store, &stored.packs)?.check_without(stored, erased);
        }
        let tree = self.tree(stored.root)?;
        let (files, bytes) = tree.totals();
        if (files, bytes) != (stored.files, stored.bytes) {
            return Err(Error::corrupt(format!(
                "tree {:?} has {files} files of {bytes} bytes, not {} of {}",
                stored.root, stored.files, stored.bytes
            )));
        }
        tree.without(erased).files().try_for_each(|(path, file)| self.locate_file(path, file).map(drop))
    }

    /// Hands over a file's blocks in order. Each is verified; the whole is only once this returns.
    pub(crate) fn stream_file(
        &self,
        path: &Path,
        file: &File,
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut check = WholeFile::new(path, file);
        self.stream(&self.locate_file(path, file)?, |part| sink(check.update(part)))?;
        check.finish()
    }

    fn stream(&self, places: &[&Place], mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for batches in Self::batches(places).chunks(BATCHES_AT_ONCE) {
            let contents = parallel::map(batches.iter(), |batch| self.contents(batch))?;
            contents.into_iter().flatten().try_for_each(|part| sink(&part))?;
        }
        Ok(())
    }

    pub(crate) fn locate<'h>(&self, hashes: impl IntoIterator<Item = &'h Hash>) -> Result<Vec<&Place>> {
        hashes.into_iter().map(|hash| self.decoder.catalog.find(hash)).collect()
    }

    pub(crate) fn locate_file(&self, path: &Path, file: &File) -> Result<Vec<&Place>> {
        let places = self.locate(&file.blocks)?;
        if size_of(&places) != file.size {
            return Err(Error::corrupt(format!("the blocks of {path:?} do not add up to its size")));
        }
        Ok(places)
    }

    pub(crate) fn batches<'p>(places: &'p [&'p Place]) -> Vec<&'p [&'p Place]> {
        parallel::batches(places, BATCH_BYTES, |place| u64::from(place.header.size) + GAP_BYTES)
    }

    pub(crate) fn contents(&self, places: &[&Place]) -> Result<Vec<Bytes>> {
        let blocks = places.iter().zip(self.fetch(places)?);
        blocks.map(|(place, block)| self.decoder.content(place, &block.bytes)).collect()
    }

    /// The blocks in the order asked for, not yet verified, with one read for each run of neighbours.
    pub(crate) fn fetch(&self, places: &[&Place]) -> Result<Vec<Block>> {
        let mut sorted: Vec<_> = places.iter().enumerate().collect();
        sorted.sort_by_key(|(_, place)| (place.pack, place.offset, place.end()));
        let mut blocks = Vec::with_capacity(places.len());
        for run in sorted.chunk_by(|(_, a), (_, b)| a.pack == b.pack && b.offset <= a.end() + GAP_BYTES) {
            let (first, last) = (run[0].1, run[run.len() - 1].1);
            let span = read_exactly(self.decoder.store, first.pack, first.offset..last.end())?;
            for (asked, place) in run {
                let bytes =
                    span.slice((place.offset - first.offset) as usize..(place.end() - first.offset) as usize);
                blocks.push((*asked, Block { header: place.header.clone(), bytes }));
            }
        }
        blocks.sort_by_key(|(asked, _)| *asked);
        Ok(blocks.into_iter().map(|(_, block)| block).collect())
    }
}

/// Checks that verified blocks make up the file that the tree says they do.
pub(crate) struct WholeFile<'a> {
    path: &'a Path,
    hash: Hash,
    /// `None` if the file is one block, whose own check was enough.
    hasher: Option<blake3::Hasher>,
}

impl<'a> WholeFile<'a> {
    pub fn new(path: &'a Path, file: &File) -> Self {
        Self { path, hash: file.hash, hasher: (file.blocks != [file.hash]).then(blake3::Hasher::new) }
    }

    pub fn update<'p>(&mut self, part: &'p [u8]) -> &'p [u8] {
        if let Some(hasher) = &mut self.hasher {
            hasher.update(part);
        }
        part
    }

    pub fn finish(self) -> Result<()> {
        if self.hasher.is_some_and(|hasher| Hash::from(hasher.finalize()) != self.hash) {
            return Err(Error::corrupt(format!("{:?} does not match its hash", self.path)));
        }
        Ok(())
    }
}
