//! Brings a tree's blocks over from other packs, as a merge does.

use std::path::Path;

use graven_values::Result;

use crate::block::Block;
use crate::catalog::{MAX_DEPTH, Place};
use crate::reader::{BATCH_BYTES, GAP_BYTES};
use crate::successor::Successor;
use crate::writer::SMALL_FILE_BYTES;
use crate::{File, Reader, Tree, Writer, parallel};

impl Writer<'_> {
    /// Brings in the blocks of `tree` that are lacking, verified. They come to rest only on the known
    /// packs, so nothing else of `from` is kept. A block is encoded again only where that takes it.
    pub fn copy(&mut self, tree: &Tree, from: &Reader) -> Result<()> {
        let lacking = tree.files().filter(|(_, file)| !self.has(file));
        let (small, large): (Vec<_>, Vec<_>) = lacking.partition(|(_, file)| file.size <= SMALL_FILE_BYTES);
        let batches = parallel::batches(&small, BATCH_BYTES, |(_, file)| file.size + GAP_BYTES);
        parallel::map(batches.into_iter(), |batch| self.copy_small(batch, from))?;
        large.into_iter().try_for_each(|(path, file)| self.copy_large(path, file, from))
    }

    /// Fetches the files together, since neighbours in a tree tend to be neighbours in a pack.
    fn copy_small(&self, files: &[(&Path, &File)], from: &Reader) -> Result<()> {
        let places = files.iter().map(|(_, file)| self.claim(file, from)).collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = places.iter().flatten().map(|(place, _)| *place).collect();
        let mut blocks = from.fetch(&all)?.into_iter();
        for ((path, file), places) in files.iter().zip(places) {
            let successor = self.successor_of(path, file, from);
            for ((place, offset), block) in places.into_iter().zip(&mut blocks) {
                self.copy_block(&successor, from, place, block, offset)?;
            }
        }
        Ok(())
    }

    fn copy_large(&self, path: &Path, file: &File, from: &Reader) -> Result<()> {
        let successor = self.successor_of(path, file, from);
        let copy = |(place, offset)| {
            self.copy_block(&successor, from, place, from.fetch(&[place])?.remove(0), offset)
        };
        parallel::map(self.claim(file, from)?.into_iter(), copy).map(drop)
    }

    /// The blocks that are this caller's to store, with their offsets in the file.
    fn claim<'r>(&self, file: &File, from: &'r Reader) -> Result<Vec<(&'r Place, u64)>> {
        let (mut claimed, mut offset) = (Vec::new(), 0);
        for hash in &file.blocks {
            let place = from.decoder.catalog.find(hash);
            let size = place.as_ref().map(|place| place.header.size);
            offset += u64::from(
                size.or_else(|_| self.packer.known.catalog.find(hash).map(|place| place.header.size))?,
            );
            if self.packer.claim(*hash) {
                let place = place?;
                claimed.push((place, offset - u64::from(place.header.size)));
            }
        }
        Ok(claimed)
    }

    fn successor_of(&self, path: &Path, file: &File, from: &Reader) -> Successor<'_> {
        let first = file.blocks.first().and_then(|hash| from.decoder.catalog.find(hash).ok());
        self.parent.file(
            &self.packer.known,
            Some(path),
            first.map_or(0, |first| first.header.head),
            file.size,
        )
    }

    fn copy_block(
        &self,
        successor: &Successor,
        from: &Reader,
        place: &Place,
        block: Block,
        offset: u64,
    ) -> Result<()> {
        let content = from.decoder.content(place, &block.bytes)?;
        let has_room = |base| self.packer.known.catalog.find(base).is_ok_and(|base| base.depth < MAX_DEPTH);
        let fits = match place.header.bases() {
            [] => !successor.has_parent(),
            bases => bases.iter().all(has_room),
        };
        self.packer.push(if fits { block } else { successor.encode(place.header.hash, &content, offset)? })
    }
}
