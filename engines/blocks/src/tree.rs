//! A tree: files, links and empty folders by path.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use graven_values::{Error, Hash, Result};

use crate::listing::Listing;

const MAX_PATH_BYTES: usize = 4096;

/// The hashes of files that a tree goes on listing, though their bytes are gone.
pub type Erased = HashSet<Hash>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// The BLAKE3 of the whole file.
    pub hash: Hash,
    pub size: u64,
    pub blocks: Vec<Hash>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File {
        file: File,
        executable: bool,
    },
    /// The target is not a `PathBuf`, which would take `a/` and `a` for the same.
    Link {
        target: OsString,
    },
    /// A folder with anything in it has no entry of its own.
    EmptyFolder,
}

/// Every path is relative and stays inside the tree, and none lies under another. Paths sort by
/// component, so what would lie under a path comes right after it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(Vec<(PathBuf, Entry)>);

impl Tree {
    pub fn single(name: &str, file: File) -> Result<Self> {
        let mut tree = Self::default();
        tree.push(name.into(), Entry::File { file, executable: false })?;
        Ok(tree)
    }

    /// Depends on the entries' paths, kinds and bytes alone.
    pub fn root(&self) -> Hash {
        Listing::of(self).root()
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Path, &Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_path(), entry))
    }

    /// The regular files among the entries.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &File)> {
        self.entries().filter_map(|(path, entry)| match entry {
            Entry::File { file, .. } => Some((path, file)),
            Entry::Link { .. } | Entry::EmptyFolder => None,
        })
    }

    pub fn get(&self, path: impl AsRef<Path>) -> Option<&Entry> {
        let place = self.0.binary_search_by(|(other, _)| other.as_path().cmp(path.as_ref())).ok()?;
        Some(&self.0[place].1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries that `keep` accepts. A folder that loses all its entries goes with them.
    pub fn only(&self, keep: impl Fn(&Path, &Entry) -> bool) -> Self {
        Self(self.0.iter().filter(|(path, entry)| keep(path, entry)).cloned().collect())
    }

    /// The tree as readers see it. Its root is then no longer the stored one.
    pub fn without(mut self, erased: &Erased) -> Self {
        self.0.retain(|(_, entry)| !matches!(entry, Entry::File { file, .. } if erased.contains(&file.hash)));
        self
    }

    /// Both trees' entries. `top` wins at a path that both have, and where a file meets a folder.
    pub fn overlaid(&self, top: &Self) -> Self {
        let covered = |path: &Path| {
            top.get(path).is_some()
                || top.has_folder(path)
                || path.ancestors().any(|above| top.get(above).is_some_and(|it| *it != Entry::EmptyFolder))
        };
        let mut entries = self.only(|path, _| !covered(path)).0;
        entries.extend_from_slice(&top.0);
        Self::from_valid_paths(entries).expect("whatever could clash is covered")
    }

    /// Whether `path` is a folder, empty or not.
    pub fn has_folder(&self, path: &Path) -> bool {
        let first = self.0.get(self.0.partition_point(|(other, _)| order(other, path).is_lt()));
        first.is_some_and(|(other, entry)| {
            other.starts_with(path) && (other != path || *entry == Entry::EmptyFolder)
        })
    }

    /// The number of regular files and their total size, as `Stored` gives them.
    pub(crate) fn totals(&self) -> (u64, u64) {
        self.files().fold((0, 0), |(files, bytes), (_, file)| (files + 1, file.size.saturating_add(bytes)))
    }

    /// Adds an entry that sorts after all the others.
    pub(crate) fn push(&mut self, path: PathBuf, entry: Entry) -> Result<()> {
        check_path(&path)?;
        if matches!(&entry, Entry::Link { target } if !is_path(target.as_bytes())) {
            return Err(Error::invalid(format!("the link {path:?} has no valid target")));
        }
        if let Some((last, _)) =
            self.0.last().filter(|(last, _)| order(last, &path).is_ge() || is_under(&path, last))
        {
            return Err(Error::invalid(format!("{path:?} cannot follow {last:?}")));
        }
        self.0.push((path, entry));
        Ok(())
    }

    /// Drops the entries of folders that are not empty. `Err` has the paths that would be both a
    /// folder and something else.
    pub(crate) fn from_valid_paths(mut entries: Vec<(PathBuf, Entry)>) -> Result<Self, Vec<PathBuf>> {
        entries.sort_by(|(a, _), (b, _)| order(a, b));
        let (mut kept, mut clashes) = (Vec::<(PathBuf, Entry)>::with_capacity(entries.len()), Vec::new());
        for (path, entry) in entries {
            match kept.pop_if(|(above, _)| is_under(&path, above)) {
                None | Some((_, Entry::EmptyFolder)) => {}
                Some((above, _)) => clashes.push(above),
            }
            kept.push((path, entry));
        }
        if clashes.is_empty() { Ok(Self(kept)) } else { Err(clashes) }
    }
}

/// `Path`'s own order, for valid paths, without the cost of parsing them.
pub(crate) fn order(a: &Path, b: &Path) -> Ordering {
    let (a, b) = (a.as_os_str().as_bytes(), b.as_os_str().as_bytes());
    let rank = |byte: u8| if byte == b'/' { 0 } else { byte };
    match a.iter().zip(b).find(|(a, b)| a != b) {
        Some((a, b)) => rank(*a).cmp(&rank(*b)),
        None => a.len().cmp(&b.len()),
    }
}

fn is_under(path: &Path, above: &Path) -> bool {
    let rest = path.as_os_str().as_bytes().strip_prefix(above.as_os_str().as_bytes());
    rest.is_some_and(|rest| rest.starts_with(b"/"))
}

fn is_path(bytes: &[u8]) -> bool {
    (1..=MAX_PATH_BYTES).contains(&bytes.len()) && !bytes.contains(&0)
}

pub(crate) fn check_path(path: &Path) -> Result<()> {
    let bytes = path.as_os_str().as_bytes();
    if is_path(bytes) && bytes.split(|byte| *byte == b'/').all(|part| !matches!(part, b"" | b"." | b"..")) {
        return Ok(());
    }
    Err(Error::invalid(format!("{path:?} cannot be a path in a tree"))
        .hint(format!("give a relative path of up to {MAX_PATH_BYTES} bytes, with no \".\" or \"..\" in it")))
}
