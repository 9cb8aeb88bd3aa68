//! Which paths differ between two trees.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use crate::tree::order;
use crate::{Entry, Tree};

/// Each list is sorted. A change of kind or of the executable bit is a modification.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub added: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    pub modified: Vec<PathBuf>,
}

impl Changes {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.added.iter().chain(&self.removed).chain(&self.modified).map(PathBuf::as_path)
    }
}

impl Tree {
    /// A folder that both trees have is not listed, even if it is empty in one of them.
    pub fn changes(&self, to: &Self) -> Changes {
        let (mut old, mut new) = (self.entries().peekable(), to.entries().peekable());
        let lacking = |(path, entry): (&Path, &Entry), other: &Self| {
            (*entry != Entry::EmptyFolder || !other.has_folder(path)).then(|| path.to_owned())
        };
        let mut changes = Changes::default();
        loop {
            let side = match (old.peek(), new.peek()) {
                (None, None) => return changes,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some((a, _)), Some((b, _))) => order(a, b),
            };
            match (old.next_if(|_| side.is_le()), new.next_if(|_| side.is_ge())) {
                (Some((path, was)), Some((_, is))) if was != is => changes.modified.push(path.to_owned()),
                (Some(gone), None) => changes.removed.extend(lacking(gone, to)),
                (None, Some(come)) => changes.added.extend(lacking(come, self)),
                _ => {}
            }
        }
    }
}
