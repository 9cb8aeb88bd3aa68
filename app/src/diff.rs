//! Which files differ between two dataset versions.

use std::path::PathBuf;

use graven_blocks::{Reader, Tree};
use graven_domain::reference::DataRef;
use graven_values::Result;

use crate::Session;

/// Each list is sorted. A change of kind or of the executable bit is a modification.
pub struct Diff {
    pub added: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    pub modified: Vec<PathBuf>,
}

impl Session {
    pub fn diff(&self, from: &DataRef, to: &DataRef) -> Result<Diff> {
        let (from, to) = (self.tree_of(from)?, self.tree_of(to)?);
        let only = |one: &Tree, other: &Tree| {
            one.entries()
                .filter(|(path, _)| other.get(path).is_none())
                .map(|(path, _)| path.to_owned())
                .collect()
        };
        let modified = from.entries().filter(|(path, old)| to.get(path).is_some_and(|new| new != *old));
        Ok(Diff {
            added: only(&to, &from),
            removed: only(&from, &to),
            modified: modified.map(|(path, _)| path.to_owned()).collect(),
        })
    }

    fn tree_of(&self, version: &DataRef) -> Result<Tree> {
        let stored = self.dataset_version(version)?.stored()?.clone();
        Reader::open(self, &stored.packs)?.tree(stored.root)
    }
}
