//! Turns bytes and folders into trees, storing only the blocks that are lacking.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use graven_values::{Error, Hash, NewPack, PackId, Result, Stored};

use crate::chunk::FILE_BLOCKS;
use crate::listing::{Listing, MAX_LISTING_BYTES, root_block};
use crate::packer::Packer;
use crate::packs::in_pack;
use crate::scan::unreadable;
use crate::{Entry, File, Packs, Reader, Tree, parallel};

/// A file up to this size is one thread's job, in memory. A larger one is streamed through all threads.
pub(crate) const SMALL_FILE_BYTES: u64 = 4 << 20;

/// After an error, start again with a new writer: `finish` refuses a tree whose blocks were lost.
pub struct Writer<'a>(Packer<'a>);

impl<'a> Writer<'a> {
    /// What the `known` packs hold is not stored again, so the finished trees may rest on them.
    pub fn new(packs: &'a dyn Packs, known: &[PackId]) -> Result<Self> {
        Packer::new(packs, known).map(Self)
    }

    /// The version that the new trees succeed, in the known packs. A file may then be stored as its
    /// difference from that version's.
    pub fn follow(&mut self, _parent: &Tree) {}

    /// Whether the known packs hold all that reading `file` needs.
    pub(crate) fn has(&self, file: &File) -> bool {
        file.blocks.iter().all(|hash| self.0.knows(hash))
    }

    /// Stores the regular files at these paths under `dir`. They have the same paths in their tree.
    pub(crate) fn add_files(&mut self, dir: &Path, files: &[PathBuf]) -> Result<Vec<Entry>> {
        let small = parallel::map(files.iter(), |path| self.add_if_small(&dir.join(path)))?;
        files
            .iter()
            .zip(small)
            .map(|(path, entry)| entry.map_or_else(|| self.add_large(&dir.join(path)), Ok))
            .collect()
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Result<File> {
        let blocks = parallel::map(FILE_BLOCKS.cut(bytes), |block| self.0.add(block))?;
        Ok(file_of(bytes, blocks))
    }

    /// Brings in the blocks of `tree` that are lacking, verified but not compressed again.
    pub fn copy(&mut self, tree: &Tree, from: &Reader) -> Result<()> {
        let blocks = tree.files().flat_map(|(_, file)| &file.blocks);
        let places = from.locate(blocks.filter(|hash| self.0.claim(**hash)))?;
        parallel::map(Reader::batches(&places).into_iter(), |batch| {
            for (place, block) in batch.iter().zip(from.fetch(batch)?) {
                block.decode().map_err(in_pack(place.pack))?;
                self.0.push(block)?;
            }
            Ok(())
        })
        .map(drop)
    }

    /// Stores the trees themselves and makes everything durable. The new packs are all that this
    /// writer wrote: none, if nothing was new.
    pub fn finish<const N: usize>(self, trees: [&Tree; N]) -> Result<([Stored; N], Vec<NewPack>)> {
        let (stored, packs) = self.finish_all(&trees)?;
        Ok((stored.try_into().expect("each tree is stored once"), packs))
    }

    /// `finish`, for a number of trees that is known only at run time.
    pub fn finish_all(self, trees: &[&Tree]) -> Result<(Vec<Stored>, Vec<NewPack>)> {
        let listed = trees.iter().map(|tree| self.add_listing(tree)).collect::<Result<Vec<_>>>()?;
        self.0.flush()?;
        let stored = trees.iter().zip(listed).map(|(tree, (root, listing))| {
            let blocks = listing.iter().chain(tree.files().flat_map(|(_, file)| &file.blocks));
            let packs = blocks.map(|hash| self.0.pack_of(hash)).collect::<Result<BTreeSet<_>>>()?;
            let (files, bytes) = tree.totals();
            Ok(Stored { root, files, bytes, packs: packs.into_iter().collect() })
        });
        Ok((stored.collect::<Result<_>>()?, self.0.into_packs()))
    }

    /// The tree's root, and the blocks that describe it. Readers know the empty tree without any.
    fn add_listing(&self, tree: &Tree) -> Result<(Hash, Vec<Hash>)> {
        if tree.is_empty() {
            return Ok((tree.root(), Vec::new()));
        }
        let listing = Listing::of(tree);
        if listing.0.len() as u64 > MAX_LISTING_BYTES {
            return Err(Error::invalid(format!(
                "{} entries are too many for one tree",
                tree.entries().len()
            ))
            .hint("a tree holds about five million: split it, or put small files into archives"));
        }
        let mut blocks = parallel::map(listing.parts(), |part| self.0.add(part))?;
        let root = self.0.add(&root_block(&blocks))?;
        blocks.push(root);
        Ok((root, blocks))
    }

    fn add_if_small(&self, path: &Path) -> Result<Option<Entry>> {
        let source = Source::open(path)?;
        if source.before.len() > SMALL_FILE_BYTES {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(source.before.len() as usize + 1);
        (&source.file).take(SMALL_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
        let blocks = FILE_BLOCKS.cut(&bytes).map(|block| self.0.add(block)).collect::<Result<_>>()?;
        source.entry(file_of(&bytes, blocks)).map(Some)
    }

    fn add_large(&self, path: &Path) -> Result<Entry> {
        let source = Source::open(path)?;
        let mut whole = blake3::Hasher::new();
        // One byte past the end shows that a file grew, without chasing it for as long as it grows.
        let chunks = FILE_BLOCKS.stream((&source.file).take(source.before.len() + 1));
        let chunks = chunks.inspect(|chunk| _ = whole.update(chunk.as_deref().unwrap_or_default()));
        let blocks = parallel::map(chunks, |chunk| self.0.add(&chunk.map_err(unreadable(path))?))?;
        source.entry(File { hash: whole.finalize().into(), size: whole.count(), blocks })
    }
}

pub(crate) fn file_of(bytes: &[u8], blocks: Vec<Hash>) -> File {
    let hash = if let [only] = blocks[..] { only } else { Hash::of(bytes) };
    File { hash, size: bytes.len() as u64, blocks }
}

/// A user's file while it is read.
struct Source<'a> {
    path: &'a Path,
    file: fs::File,
    before: Metadata,
}

impl<'a> Source<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let file = fs::File::open(path).map_err(unreadable(path))?;
        let before = file.metadata().map_err(unreadable(path))?;
        Ok(Self { path, file, before })
    }

    /// Refuses a file that was written meanwhile: what was read may be half old and half new.
    fn entry(self, file: File) -> Result<Entry> {
        let after = self.file.metadata().map_err(unreadable(self.path))?;
        let stamp = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        if stamp(&after) != stamp(&self.before) || file.size != after.len() {
            return Err(changed(self.path));
        }
        Ok(Entry::File { file, executable: after.mode() & 0o100 != 0 })
    }
}

pub(crate) fn changed(path: &Path) -> Error {
    Error::conflict(format!("{path:?} changed while it was being stored"))
        .hint("try again when nothing is writing to it")
}
