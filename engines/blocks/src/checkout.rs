//! Makes a working folder hold a tree, by writing only what differs.
//!
//! All that is new is first written and verified in a stage inside the folder, then renamed into
//! place. So a damaged pack or a full disk changes nothing, and after a kill each file is whole.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use graven_values::{Error, Result};

use crate::restore::unwritable;
use crate::{Changes, Entry, Reader, Skip, Tree, Working};

/// No scan lists anything of this name, so what a killed checkout leaves is never committed.
pub(crate) const STAGE: &str = ".graven-checkout";

impl Reader<'_> {
    /// Makes the folder if need be, and leaves alone what is skipped. `allow` is shown what it holds, and
    /// which of that would be overwritten or deleted, and may refuse before anything is touched.
    pub fn checkout(
        &self,
        tree: &Tree,
        working: &mut Working,
        skip: Skip,
        allow: impl FnOnce(&Tree, &Tree) -> Result<()>,
    ) -> Result<Changes> {
        let dir = working.path().to_owned();
        let _turn = Turn::take(&dir)?;
        let (now, skipped) = working.tree_and_skipped(skip)?;
        if let Some(path) = skipped.iter().find(|path| is_in_the_way(path, tree)) {
            return Err(Error::conflict(format!("the version would replace {:?}", dir.join(path)))
                .hint("graven leaves that path alone: choose another folder"));
        }
        let changes = now.changes(tree);
        let differing: HashSet<_> = changes.paths().map(Path::as_os_str).collect();
        let [old, new] = [&now, tree].map(|side| side.only(|path, _| differing.contains(path.as_os_str())));
        allow(&now, &old)?;
        let stage = dir.join(STAGE);
        clear(&stage)?;
        if differing.is_empty() {
            return Ok(changes);
        }
        let moved = self.restore(&new, &stage).and_then(|()| {
            // Staging may take long, and what was saved meanwhile has not been allowed to go.
            if working.tree(skip)? != now {
                return Err(Error::conflict(format!("{dir:?} changed during the checkout"))
                    .hint("try again when nothing is writing to it"));
            }
            remove(&old, tree, &dir)?;
            tops(&new, &now).into_iter().try_for_each(|path| {
                let to = dir.join(path);
                fs::rename(stage.join(path), &to).map_err(unwritable(&to))
            })
        });
        moved.and(clear(&stage))?;
        working.learn_written(&new);
        Ok(changes)
    }
}

/// Makes checkouts of one folder take turns, where the file system has locks.
struct Turn(fs::File);

impl Turn {
    fn take(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Error::invalid(format!("{dir:?} is not a folder")),
            _ => unwritable(dir)(cause),
        })?;
        let folder = fs::File::open(dir).map_err(unwritable(dir))?;
        _ = folder.lock();
        Ok(Self(folder))
    }
}

impl Drop for Turn {
    /// Closing is not enough, since a fork may hold a copy of the handle.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

fn is_in_the_way(skipped: &Path, tree: &Tree) -> bool {
    let is_leaf = |path: &Path| tree.get(path).is_some_and(|entry| *entry != Entry::EmptyFolder);
    tree.has_folder(skipped) || skipped.ancestors().any(is_leaf)
}

fn clear(stage: &Path) -> Result<()> {
    tolerate(ErrorKind::NotFound, fs::remove_dir_all(stage)).map_err(unwritable(stage))
}

/// Removes the `old` entries that a rename will not replace, and the folders that `tree` lacks. Nothing
/// is removed with its contents, so a folder stays if it holds something that was skipped.
fn remove(old: &Tree, tree: &Tree, dir: &Path) -> Result<()> {
    let mut folders = BTreeSet::new();
    for (path, entry) in old.entries() {
        if *entry == Entry::EmptyFolder {
            folders.insert(path);
        } else if matches!(tree.get(path), None | Some(Entry::EmptyFolder)) {
            let whole = dir.join(path);
            fs::remove_file(&whole).map_err(unwritable(&whole))?;
        }
        folders.extend(above(path));
    }
    let gone: Vec<PathBuf> =
        folders.iter().filter(|it| !tree.has_folder(it)).map(|it| dir.join(it)).collect();
    gone.iter().rev().try_for_each(|folder| {
        tolerate(ErrorKind::DirectoryNotEmpty, fs::remove_dir(folder)).map_err(unwritable(folder))
    })
}

/// What to rename: each new entry, or the highest folder above it that is new too. So the parent of
/// each is a real folder, and never a link.
fn tops<'t>(new: &'t Tree, now: &Tree) -> Vec<&'t Path> {
    let mut tops: Vec<&Path> = Vec::new();
    for (path, _) in new.entries() {
        if !tops.last().is_some_and(|top| path.starts_with(top)) {
            tops.push(above(path).take_while(|folder| !now.has_folder(folder)).last().unwrap_or(path));
        }
    }
    tops
}

fn above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
}

fn tolerate(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == kind { Ok(()) } else { Err(cause) })
}
