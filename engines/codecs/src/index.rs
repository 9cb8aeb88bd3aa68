//! Finds an old row by its key.

use std::sync::OnceLock;

use crate::{Layout, Source};

/// How many rows in a run tell one copy of a repeated row from the others.
const CONTEXT: usize = 12;
/// How far past the expected row a match is looked for.
pub(crate) const LOOKAHEAD: usize = 4;

/// The keys of a source's rows under one layout.
pub struct Index {
    pub(crate) layout: Layout,
    rows: Table,
    contexts: OnceLock<Table>,
}

impl Index {
    pub fn new(layout: Layout, source: &Source) -> Self {
        let keys: Vec<_> = source.texts().iter().map(|text| layout.old_keys(text)).collect();
        Self::from_keys(layout, &keys)
    }

    /// `keys` has the layout's `old_keys` of each of the source's texts.
    pub fn from_keys(layout: Layout, keys: &[Vec<u64>]) -> Self {
        Self { layout, rows: Table::new(keys.concat()), contexts: OnceLock::new() }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The old row with the first of `keys`. Among several, the one that the other keys follow.
    pub(crate) fn find(&self, keys: &[u64], expected: Option<usize>) -> Option<usize> {
        let is_match = |row: &usize| self.rows.keys.get(*row) == keys.first();
        if let Some(row) = expected.filter(is_match) {
            return Some(row);
        }
        let (first, repeated) = self.rows.get(keys[0])?;
        if !repeated {
            return Some(first);
        }
        let old = &self.rows.keys;
        let contexts = self.contexts.get_or_init(|| Table::new(old.windows(CONTEXT).map(context).collect()));
        let placed = keys.get(..CONTEXT).and_then(|keys| contexts.get(context(keys)));
        let near = expected.and_then(|row| (row..row + LOOKAHEAD).find(is_match));
        match placed {
            Some((row, false)) => Some(row),
            _ => near.or(placed.map(|(row, _)| row)).or(Some(first)),
        }
    }
}

fn context(keys: &[u64]) -> u64 {
    keys.iter().fold(0, |sum, key| sum.rotate_left(5) ^ key)
}

/// Open addressing over row numbers, at a third of the memory that a map would take.
struct Table {
    keys: Vec<u64>,
    /// 0, or the first row with a key, plus one and shifted left. The low bit is set if there are more.
    slots: Vec<u32>,
}

impl Table {
    fn new(keys: Vec<u64>) -> Self {
        let mut table = Self { slots: vec![0; (2 * keys.len() + 2).next_power_of_two()], keys };
        for row in 0..table.keys.len() {
            if let Some(slot) = table.slot(table.keys[row]) {
                let slot = &mut table.slots[slot];
                *slot = if *slot == 0 { (row as u32 + 1) << 1 } else { *slot | 1 };
            }
        }
        table
    }

    /// The slot that has this key or is free for it. Giving up keeps crafted keys from taking long.
    fn slot(&self, key: u64) -> Option<usize> {
        let mut slots = (0..64).map(|step| ((key >> 32) as usize + step) & (self.slots.len() - 1));
        slots.find(|slot| self.slots[*slot] == 0 || self.keys[(self.slots[*slot] >> 1) as usize - 1] == key)
    }

    /// The first row with this key, and whether there are others.
    fn get(&self, key: u64) -> Option<(usize, bool)> {
        let slot = self.slots[self.slot(key)?];
        Some((((slot >> 1) as usize).checked_sub(1)?, slot & 1 == 1))
    }
}
