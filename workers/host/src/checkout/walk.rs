//! Finding the source in a folder, which may be as large as a home folder.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};
use rustix::fs::{Access, access};

use super::git;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 5_000;
const MAX_TOTAL_BYTES: u64 = 64 << 20;
/// Entries looked at in one folder, and in all.
const MAX_FOLDER_ENTRIES: usize = 20_000;
const MAX_ENTRIES: usize = 100_000;

const GENERATED: [&str; 2] = ["node_modules", "__pycache__"];
/// What marks a virtual environment, a conda environment and a build cache, whatever their names.
const MARKERS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// A link is not followed, since it may lead out of the folder.
pub fn can_be_source(file: &Metadata) -> bool {
    file.is_file() && file.len() <= MAX_FILE_BYTES
}

pub fn is_readable(file: &Path) -> bool {
    access(file, Access::READ_OK).is_ok()
}

/// Relative and sorted. The walk goes level by level, so that the shallowest files are kept.
pub fn source_files(root: &Path, left_out: &HashSet<PathBuf>) -> io::Result<Vec<PathBuf>> {
    let root = root.canonicalize()?;
    fs::read_dir(&root)?;
    let mut rules = WalkBuilder::new(&root);
    // Inside a repository, the ignore files above it do not apply.
    rules.ignore(false).require_git(git::is_in_repository(&root));
    let rules = rules.build_matchers().swap_remove(0);
    let mut walk = Walk { root, rules, left_out, entries: 0, cut: false };
    let (mut files, mut bytes) = (Vec::new(), 0);
    let mut level = vec![PathBuf::new()];
    while !level.is_empty() {
        let mut listings: Vec<Listing> = level.iter().map(|folder| walk.list(folder)).collect();
        // A crowded folder is more likely to hold data, and must not push out the code beside it.
        listings.sort_by_key(|listing| listing.files.len());
        level = listings.iter_mut().flat_map(|listing| listing.folders.drain(..)).collect();
        for (size, path) in listings.into_iter().flat_map(|listing| listing.files) {
            if files.len() < MAX_FILES && bytes + size <= MAX_TOTAL_BYTES {
                bytes += size;
                files.push(path);
            } else {
                walk.cut = true;
                level.clear();
            }
        }
    }
    if walk.cut {
        tracing::warn!(
            "{} holds too much to store as source, so only its {} shallowest files are stored; \
             give the code a folder of its own, or list the rest in .gitignore",
            walk.root.display(),
            files.len()
        );
    }
    files.sort();
    Ok(files)
}

struct Walk<'a> {
    root: PathBuf,
    rules: IncrementalIgnore,
    left_out: &'a HashSet<PathBuf>,
    entries: usize,
    /// Whether a bound was reached.
    cut: bool,
}

#[derive(Default)]
struct Listing {
    /// With their sizes, smallest first.
    files: Vec<(u64, PathBuf)>,
    folders: Vec<PathBuf>,
}

impl Walk<'_> {
    fn list(&mut self, folder: &Path) -> Listing {
        let mut listing = Listing::default();
        let allowed = MAX_FOLDER_ENTRIES.min(MAX_ENTRIES - self.entries);
        let Ok(mut entries) = fs::read_dir(self.root.join(folder)) else { return listing };
        for entry in entries.by_ref().take(allowed).flatten() {
            self.entries += 1;
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            let path = folder.join(&name);
            if name.as_encoded_bytes().starts_with(b".")
                || GENERATED.iter().any(|generated| name == *generated)
                || self.left_out.contains(&path)
                || self.rules.matched(&path, kind.is_dir()).is_ignore()
            {
                continue;
            }
            if !kind.is_dir() {
                listing
                    .files
                    .extend(entry.metadata().ok().filter(can_be_source).map(|file| (file.len(), path)));
            } else if !MARKERS.iter().any(|marker| entry.path().join(marker).exists()) {
                listing.folders.push(path);
            }
        }
        self.cut |= entries.next().is_some();
        listing.files.sort();
        listing.folders.sort();
        listing
    }
}
