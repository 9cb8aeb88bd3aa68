//! Finds a key that is plainly there.

use super::Versions;
use super::grid::Written;
use super::pairs::{Pairs, buckets};

/// Each candidate costs a pass over the table.
const CANDIDATES: usize = 4;

impl Versions<'_> {
    /// The first column that is named as an id, has no cell twice, and still stands for the same rows.
    pub(super) fn plain_key(&self, equal: &Pairs) -> Option<usize> {
        let named = (0..self.shared.len()).filter(|&at| is_named_as_key(self.shared[at].name()));
        named.take(CANDIDATES).find(|&at| {
            let unique = self.threads.map(self.shared[at].columns.to_vec(), is_unique);
            unique == [true; 2] && !self.is_renumbered(at, equal)
        })
    }

    /// Whether most rows that are left differ in this column alone, as when rows are numbered anew
    /// after one is deleted. A single other column is too little to tell a row by.
    fn is_renumbered(&self, key: usize, equal: &Pairs) -> bool {
        let others: Vec<usize> = (0..self.shared.len()).filter(|&at| at != key).collect();
        let left = equal.left();
        let hashed = self.hashes(&others, &left);
        let found = buckets(&hashed).filter(|[old, new]| old.len() == 1 && new.len() == 1).count();
        others.len() > 1 && found > 1 && found * 2 > left[0].len().min(left[1].len())
    }
}

fn is_named_as_key(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last = lower.rsplit(|c: char| !c.is_alphanumeric()).next();
    name.ends_with("Id") || name.ends_with("ID") || matches!(last, Some("id" | "key" | "uuid" | "guid"))
}

fn is_unique(column: &Written) -> bool {
    let mut hashes: Vec<u64> = column.hashes().collect();
    hashes.sort_unstable();
    hashes.is_sorted_by(|a, b| a < b)
}
