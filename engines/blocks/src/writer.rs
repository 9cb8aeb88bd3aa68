//! Turns bytes and folders into trees, storing only the blocks that are lacking.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use graven_values::{Error, Hash, NewPack, PackId, Result, Stored};

use crate::block::head_of;
use crate::chunk::FILE_BLOCKS;
use crate::listing::{Listing, MAX_LISTING_BYTES, root_block};
use crate::packer::Packer;
use crate::scan::unreadable;
use crate::successor::{Parent, Successor};
use crate::{Entry, File, Packs, Tree, parallel};

/// A file up to this size is one thread's job, in memory. A larger one is streamed through all threads.
pub(crate) const SMALL_FILE_BYTES: u64 = 4 << 20;

/// After an error, start again with a new writer: `finish` refuses a tree whose blocks were lost.
pub struct Writer<'a> {
    pub(crate) packer: Packer<'a>,
    pub(crate) parent: Parent,
}

impl<'a> Writer<'a> {
    /// What the `known` packs hold is not stored again, so the finished trees may rest on them.
    pub fn new(packs: &'a dyn Packs, known: &[PackId]) -> Result<Self> {
        Ok(Self { packer: Packer::new(packs, known)?, parent: Parent::default() })
    }

    /// The version that the new trees succeed, in the known packs. A file may then be stored as its
    /// difference from that version's.
    pub fn follow(&mut self, parent: &Tree) {
        self.parent = Parent::new(parent);
    }

    /// Whether the known packs hold all that reading `file` needs.
    pub(crate) fn has(&self, file: &File) -> bool {
        file.blocks.iter().all(|hash| self.packer.knows(hash))
    }

    /// Stores the regular files at these paths under `dir`. They have the same paths in their tree.
    pub(crate) fn add_files(&mut self, dir: &Path, files: &[PathBuf]) -> Result<Vec<Entry>> {
        let small = parallel::map(files.iter(), |path| self.add_if_small(dir, path))?;
        files
            .iter()
            .zip(small)
            .map(|(path, entry)| entry.map_or_else(|| self.add_large(dir, path), Ok))
            .collect()
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Result<File> {
        let successor = self.parent.file(&self.packer.known, None, head_of(bytes), bytes.len() as u64);
        Ok(file_of(bytes, self.add_all(&successor, FILE_BLOCKS.cut(bytes).map(Ok))?))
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
        self.packer.flush()?;
        let stored = trees.iter().zip(listed).map(|(tree, (root, listing))| {
            let blocks = listing.iter().chain(tree.files().flat_map(|(_, file)| &file.blocks));
            let (files, bytes) = tree.totals();
            Ok(Stored { root, files, bytes, packs: self.packer.packs_of(blocks)? })
        });
        Ok((stored.collect::<Result<_>>()?, self.packer.into_packs()))
    }

    /// `finish`, for a tree of which only some files were brought in.
    pub(crate) fn finish_listing(self, tree: &Tree) -> Result<Vec<NewPack>> {
        self.add_listing(tree)?;
        self.packer.flush()?;
        Ok(self.packer.into_packs())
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
        let successor = self.parent.listing(&self.packer.known, listing.0.len() as u64);
        let mut blocks = self.add_all(&successor, listing.parts().map(Ok))?;
        let root = self.packer.add(&root_block(&blocks))?;
        blocks.push(root);
        Ok((root, blocks))
    }

    fn add_if_small(&self, dir: &Path, name: &Path) -> Result<Option<Entry>> {
        let path = &dir.join(name);
        let source = Source::open(path)?;
        if source.before.len() > SMALL_FILE_BYTES {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(source.before.len() as usize + 1);
        (&source.file).take(SMALL_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
        let successor = self.parent.file(&self.packer.known, Some(name), head_of(&bytes), bytes.len() as u64);
        let blocks = with_offsets(FILE_BLOCKS.cut(&bytes).map(Ok)).map(|block| self.add(&successor, block?));
        let blocks = blocks.collect::<Result<_>>()?;
        source.entry(file_of(&bytes, blocks)).map(Some)
    }

    fn add_large(&self, dir: &Path, name: &Path) -> Result<Entry> {
        let path = &dir.join(name);
        let source = Source::open(path)?;
        let (size, mut whole) = (source.before.len(), blake3::Hasher::new());
        // One byte past the end shows that a file grew, without chasing it for as long as it grows.
        let chunks =
            FILE_BLOCKS.stream((&source.file).take(size + 1)).map(|chunk| chunk.map_err(unreadable(path)));
        let mut chunks =
            chunks.inspect(|chunk| _ = whole.update(chunk.as_deref().unwrap_or_default())).peekable();
        let head = chunks.peek().map_or(0, |chunk| head_of(chunk.as_deref().unwrap_or_default()));
        let blocks = self.add_all(&self.parent.file(&self.packer.known, Some(name), head, size), chunks)?;
        source.entry(File { hash: whole.finalize().into(), size: whole.count(), blocks })
    }

    /// Stores the blocks of one file, on all threads.
    fn add_all<B: AsRef<[u8]>>(
        &self,
        successor: &Successor,
        blocks: impl Iterator<Item = Result<B>> + Send,
    ) -> Result<Vec<Hash>> {
        parallel::map(with_offsets(blocks), |block| self.add(successor, block?))
    }

    fn add(&self, successor: &Successor, (offset, content): (u64, impl AsRef<[u8]>)) -> Result<Hash> {
        let hash = Hash::of(content.as_ref());
        if self.packer.claim(hash) {
            self.packer.push(successor.encode(hash, content.as_ref(), offset)?)?;
        } else {
            successor.pass(&hash, offset);
        }
        Ok(hash)
    }
}

fn with_offsets<B: AsRef<[u8]>>(
    blocks: impl Iterator<Item = Result<B>>,
) -> impl Iterator<Item = Result<(u64, B)>> {
    let mut end = 0;
    blocks.map(move |block| {
        let (start, block) = (end, block?);
        end += block.as_ref().len() as u64;
        Ok((start, block))
    })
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
