//! Writes a tree out into a folder.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, symlink};
use std::path::Path;

use graven_values::{Error, Result};

use crate::reader::{BATCH_BYTES, GAP_BYTES, WholeFile};
use crate::subtree::{self, Joiner, MAX_SUBTREE_BYTES};
use crate::writer::SMALL_FILE_BYTES;
use crate::{Entry, File, Reader, Tree, parallel};

/// Bounds the parts of a file's hash that wait to be joined, about 2 KiB for each block.
const BATCHES_PER_ROUND: usize = 256;
const _: () = assert!(SMALL_FILE_BYTES >= MAX_SUBTREE_BYTES);

/// A regular file that is to be written.
struct Wanted<'a> {
    path: &'a Path,
    file: &'a File,
    executable: bool,
}

impl Reader<'_> {
    /// `dir` must be new or empty. After a failure it is empty, so that half a tree is never taken
    /// for a whole one and a retry is not refused.
    pub fn restore(&self, tree: &Tree, dir: &Path) -> Result<()> {
        let not_empty = || {
            Error::conflict(format!("{dir:?} is not an empty folder")).hint("choose a new or empty folder")
        };
        fs::create_dir_all(dir).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => not_empty(),
            _ => unwritable(dir)(cause),
        })?;
        if fs::read_dir(dir).map_err(unwritable(dir))?.next().is_some() {
            return Err(not_empty());
        }
        self.fill(tree, dir).inspect_err(|_| take_back(tree, dir))
    }

    /// Links are made last, so that nothing is written through one, even where the file system takes
    /// two spellings for the same name.
    fn fill(&self, tree: &Tree, dir: &Path) -> Result<()> {
        let (mut folders, mut files, mut links) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (path, entry) in tree.entries() {
            folders.extend(path.parent().filter(|parent| folders.last() != Some(parent)));
            match *entry {
                Entry::File { ref file, executable } => files.push(Wanted { path, file, executable }),
                Entry::Link { ref target } => links.push((dir.join(path), target)),
                Entry::EmptyFolder => _ = folders.insert(path),
            }
        }
        for folder in folders.into_iter().map(|folder| dir.join(folder)) {
            fs::create_dir_all(&folder).map_err(unwritable(&folder))?;
        }
        let (small, large): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|wanted| wanted.file.size <= SMALL_FILE_BYTES);
        let batches = parallel::batches(&small, BATCH_BYTES, |wanted| wanted.file.size + GAP_BYTES);
        parallel::map(batches.into_iter(), |batch| self.write_small(batch, dir))?;
        for wanted in large {
            self.write_large(&wanted, dir)?;
        }
        links.into_iter().try_for_each(|(link, target)| symlink(target, &link).map_err(unwritable(&link)))
    }

    /// Fetches the files together, since neighbours in a tree tend to be neighbours in a pack.
    fn write_small(&self, batch: &[Wanted], dir: &Path) -> Result<()> {
        let mut places = Vec::new();
        for wanted in batch {
            places.extend(self.locate_file(wanted.path, wanted.file)?);
        }
        let mut contents = self.contents(&places)?.into_iter();
        for wanted in batch {
            let (mut check, mut file) = (WholeFile::new(wanted.path, wanted.file), wanted.create(dir)?);
            for part in contents.by_ref().take(wanted.file.blocks.len()) {
                file.write_all(check.update(&part))
                    .map_err(|cause| unwritable(&dir.join(wanted.path))(cause))?;
            }
            check.finish()?;
        }
        Ok(())
    }

    /// Each thread decodes, hashes and writes a stretch of the file of its own.
    fn write_large(&self, wanted: &Wanted, dir: &Path) -> Result<()> {
        let places = self.locate_file(wanted.path, wanted.file)?;
        let (file, path) = (wanted.create(dir)?, dir.join(wanted.path));
        let (mut end, mut whole) = (0, Joiner::default());
        for batches in Self::batches(&places).chunks(BATCHES_PER_ROUND) {
            let stretches = batches.iter().map(|batch| {
                let start = end;
                end += batch.iter().map(|place| u64::from(place.header.size)).sum::<u64>();
                (start, batch)
            });
            let hashed = parallel::map(stretches, |(mut offset, batch)| {
                let mut parts = Vec::new();
                for content in self.contents(batch)? {
                    parts.extend(subtree::parts(offset, &content));
                    file.write_all_at(&content, offset).map_err(unwritable(&path))?;
                    offset += content.len() as u64;
                }
                Ok(parts)
            })?;
            hashed.into_iter().flatten().for_each(|part| whole.add(part));
        }
        if whole.finish() != Some(wanted.file.hash) {
            return Err(Error::corrupt(format!("{:?} does not match its hash", wanted.path)));
        }
        Ok(())
    }
}

impl Wanted<'_> {
    /// Never over another file.
    fn create(&self, dir: &Path) -> Result<fs::File> {
        let path = dir.join(self.path);
        let mode = if self.executable { 0o777 } else { 0o666 };
        fs::File::options().write(true).create_new(true).mode(mode).open(&path).map_err(unwritable(&path))
    }
}

/// Removes what a restore made. The error that led here matters more than one met on the way.
fn take_back(tree: &Tree, dir: &Path) {
    let names: BTreeSet<_> = tree.entries().filter_map(|(path, _)| path.iter().next()).collect();
    for path in names.into_iter().map(|name| dir.join(name)) {
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
}

pub(crate) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::unavailable(format!("cannot write {path:?}: {cause}"))
}
