//! Which old row has become which new one.

use super::Versions;
use crate::row_hash::mix;

pub const OLD: usize = 0;
pub const NEW: usize = 1;
/// The rows that one thread takes at a time.
pub const RUN: usize = 1 << 12;
const NONE: u32 = u32::MAX;

/// One thing for the old version and one for the new.
pub type Both<T> = [T; 2];
/// A hash and the row that it is of.
pub type Hashed = (u64, u32);

/// Each row's partner in the other version.
pub struct Pairs(Both<Vec<u32>>);

impl Pairs {
    pub fn new(old: usize, new: usize) -> Self {
        Self([vec![NONE; old], vec![NONE; new]])
    }

    pub fn partner(&self, side: usize, row: u32) -> Option<u32> {
        self.0[side].get(row as usize).copied().filter(|&other| other != NONE)
    }

    /// False if either row is taken.
    pub fn add(&mut self, old: u32, new: u32) -> bool {
        let free = self.0[OLD][old as usize] == NONE && self.0[NEW][new as usize] == NONE;
        if free {
            (self.0[OLD][old as usize], self.0[NEW][new as usize]) = (new, old);
        }
        free
    }

    /// In the order of the new rows.
    pub fn all(&self) -> Vec<Both<u32>> {
        self.0[NEW].iter().zip(0..).filter(|(old, _)| **old != NONE).map(|(&old, new)| [old, new]).collect()
    }

    /// The rows without a partner, in order.
    pub fn left(&self) -> Both<Vec<u32>> {
        self.0
            .each_ref()
            .map(|side| (0..side.len() as u32).filter(|&row| side[row as usize] == NONE).collect())
    }

    /// Pairs rows of equal hash. Of copies, those that kept their place go first, then the rest in order.
    pub fn join(&mut self, sorted: &Both<Vec<Hashed>>) {
        for [old, new] in buckets(sorted) {
            for same_place in old.iter().filter(|row| new.binary_search(row).is_ok()) {
                self.add(same_place.1, same_place.1);
            }
            let mut new = new.iter();
            for &(_, old) in old {
                if self.partner(OLD, old).is_none() {
                    new.any(|&(_, new)| self.add(old, new));
                }
            }
        }
    }
}

/// For each hash that both sorted lists have, its rows in each.
pub fn buckets(sorted: &Both<Vec<Hashed>>) -> impl Iterator<Item = Both<&[Hashed]>> {
    let [old, new] = sorted.each_ref().map(|side| side.chunk_by(|a, b| a.0 == b.0));
    let mut new = new.peekable();
    old.filter_map(move |old| {
        while new.next_if(|new| new[0].0 < old[0].0).is_some() {}
        Some([old, new.next_if(|new| new[0].0 == old[0].0)?])
    })
}

/// Up to `most` of the items, evenly spread.
pub fn spread<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|at| items[at * items.len() / count]).collect()
}

impl Versions<'_> {
    /// These rows, sorted by a hash of their text in these shared columns.
    pub(super) fn hashes(&self, columns: &[usize], rows: &Both<Vec<u32>>) -> Both<Vec<Hashed>> {
        let mut hashed: Both<Vec<Hashed>> =
            rows.each_ref().map(|rows| rows.iter().map(|&row| (0, row)).collect());
        let runs = hashed
            .iter_mut()
            .enumerate()
            .flat_map(|(side, rows)| rows.chunks_mut(RUN).map(move |run| (side, run)));
        self.threads.map(runs.collect(), |(side, run)| {
            for column in columns.iter().map(|&at| self.shared[at].columns[side]) {
                run.iter_mut().for_each(|(hash, row)| *hash = mix(*hash ^ column.hash(*row)));
            }
        });
        self.threads.map(hashed.iter_mut().collect(), |side| side.sort_unstable());
        hashed
    }
}
