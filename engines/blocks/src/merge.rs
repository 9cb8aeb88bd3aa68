//! Three-way merge of trees, by path.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::{Entry, Tree};

impl Tree {
    /// Takes each side's changes since `base`. `Err` has, sorted, the paths that the two sides changed
    /// differently, and those that one made a file or link while the other put something under them.
    pub fn merge(base: &Self, ours: &Self, theirs: &Self) -> Result<Self, Vec<PathBuf>> {
        let paths: BTreeSet<_> = ours.entries().chain(theirs.entries()).map(|(path, _)| path).collect();
        let (mut merged, mut clashes) = (Vec::new(), BTreeSet::new());
        for path in paths {
            let (was, our, their) = (base.get(path), ours.get(path), theirs.get(path));
            let entry = if our == their || their == was {
                our
            } else if our == was {
                their
            } else if ours.has_folder(path) && theirs.has_folder(path) {
                Some(&Entry::EmptyFolder)
            } else {
                clashes.insert(path.to_owned());
                None
            };
            merged.extend(entry.map(|entry| (path.to_owned(), entry.clone())));
        }
        match Self::from_valid_paths(merged) {
            Ok(tree) if clashes.is_empty() => return Ok(tree),
            Ok(_) => {}
            Err(more) => clashes.extend(more),
        }
        Err(clashes.into_iter().collect())
    }
}
