//! Rows that are alike in all that a model sees, and whether they were pasted or met by chance.

use std::collections::HashSet;

use graven_table::Table;
use graven_values::Result;

use crate::frame::gather;

/// A table mostly repeats where a row has this many copies on average.
const USUAL_COPIES: usize = 5;
/// A fifth of no more kinds of rows than this is too few to test on.
const FEW_KINDS: usize = 50;
/// Copies are separate observations where one in this many sets of equal features has several targets.
const SETS_PER_MIXED_SET: usize = 10;
/// The share of rows that meet by chance is only estimated, and may be this much higher.
const CHANCE_MARGIN: f64 = 1.1;

/// The columns that tell one row from another.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub target: &'a str,
    pub features: &'a [&'a str],
}

pub struct Copies {
    /// The hash of each row.
    pub keys: Vec<u64>,
    /// How often each kind of row comes.
    counts: Vec<usize>,
    /// Whether copies are separate observations.
    pub separate: bool,
}

impl Identity<'_> {
    pub fn keys(self, table: &Table, rows: &[u32]) -> Result<Vec<u64>> {
        Ok(gather(&table.select(&[self.features, &[self.target]].concat())?.row_hashes(), rows))
    }
}

impl Copies {
    pub fn new(table: &Table, rows: &[u32], identity: Identity) -> Result<Self> {
        let keys = identity.keys(table, rows)?;
        let counts = sorted(&keys).chunk_by(u64::eq).map(<[_]>::len).collect();
        let mut copies = Self { keys, counts, separate: false };
        copies.separate = copies.repeats() > 0
            && (identity.features.is_empty()
                || (copies.mostly_repeat() && copies.counts.len() <= FEW_KINDS)
                || copies.targets_differ(gather(&table.select(identity.features)?.row_hashes(), rows)));
        Ok(copies)
    }

    /// The rows that repeat an earlier one.
    pub fn repeats(&self) -> usize {
        self.keys.len() - self.counts.len()
    }

    pub fn mostly_repeat(&self) -> bool {
        self.counts.len() * USUAL_COPIES <= self.keys.len()
    }

    /// Pasting a table repeats all its rows equally often, which drawing from a few kinds does not.
    pub fn met_by_chance(&self) -> bool {
        self.separate || (self.mostly_repeat() && self.counts.iter().any(|count| *count != self.counts[0]))
    }

    /// Whether `keys` are these very rows, in any order.
    pub fn are(&self, keys: &[u64]) -> bool {
        keys.len() == self.keys.len() && sorted(keys) == sorted(&self.keys)
    }

    /// Whether chance explains that `found` of some other `rows` are among these. A new row is among
    /// them about as often as one of them has a copy (Good, 1953).
    pub fn explain(&self, found: usize, rows: usize) -> bool {
        let copied: usize = self.counts.iter().filter(|count| **count > 1).sum();
        let chance = if self.met_by_chance() { copied as f64 / self.keys.len() as f64 } else { 0.0 };
        let expected = chance * rows as f64;
        found as f64 <= CHANCE_MARGIN * expected + 3.0 * (expected * (1.0 - chance)).sqrt()
    }

    /// A row that was pasted twice has the same target twice. Rows that meet by chance often have not.
    fn targets_differ(&self, features: Vec<u64>) -> bool {
        let mut rows: Vec<_> = features.into_iter().zip(&self.keys).collect();
        rows.sort_unstable();
        let sets = rows.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
        let mixed = sets.clone().filter(|set| set.first() != set.last()).count();
        mixed * SETS_PER_MIXED_SET >= sets.count()
    }
}

/// For each of `keys`, whether it is one of `known`.
pub fn among(keys: &[u64], known: &[u64]) -> Vec<bool> {
    let known: HashSet<_> = known.iter().collect();
    keys.iter().map(|key| known.contains(key)).collect()
}

fn sorted(keys: &[u64]) -> Vec<u64> {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    keys
}
