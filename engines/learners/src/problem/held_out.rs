//! Chooses the rows that tuning never sees.
//!
//! A row's side follows from its own cells, so it stays there whatever the seed, the order of the
//! rows, or the rows that are added later. Copies of a row stay together, so that a model is not
//! tested on what it has memorised. Where copies are separate observations, that would hide whole
//! kinds of rows and skew the targets of the rest, so there they are spread evenly instead.

use std::collections::{HashMap, HashSet};

use graven_table::{Column, Table};

use crate::frame::gather;

/// One row in this many is held out.
const PARTS: u64 = 5;
/// Where a row has this many copies on average, copies are separate observations.
const USUAL_COPIES: usize = 5;
/// So they are where, for this many copies, there is a row that differs from another in target alone.
const COPIES_PER_RIVAL: usize = 10;
/// Such rivals are looked for in the first rows only.
const INSPECTED_ROWS: usize = 20_000;
/// Its multiples, modulo 2^64, lie evenly.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The training rows and the held-out rows, out of at least two. Neither side is empty.
pub fn split(
    table: &Table,
    target: &Column,
    usable: &[u32],
    truth: &[f64],
    classes: usize,
) -> (Vec<u32>, Vec<u32>) {
    let mut keys = gather(&table.row_hashes(), usable);
    if mostly_repeats(&keys) || repeats_by_chance(table, target, usable, &keys) {
        spread_copies(&mut keys);
    }
    let mut held: Vec<bool> = keys.iter().map(|key| *key < u64::MAX / PARTS).collect();
    // A regression counts as one class, which keeps the training side from being empty.
    let class = |at: usize| if classes == 0 { 0 } else { truth[usable[at] as usize] as usize };
    let mut trained = vec![0_usize; classes.max(1)];
    (0..usable.len()).filter(|at| !held[*at]).for_each(|at| trained[class(at)] += 1);
    for (at, held) in held.iter_mut().enumerate() {
        *held &= trained[class(at)] > 0;
    }
    if !held.contains(&true) {
        let spared = (0..usable.len()).min_by_key(|&at| (trained[class(at)] == 1, keys[at]));
        held[spared.unwrap_or(0)] = true;
    }
    let side =
        |wanted| usable.iter().zip(&held).filter(|(_, held)| **held == wanted).map(|(row, _)| *row).collect();
    (side(false), side(true))
}

fn mostly_repeats(hashes: &[u64]) -> bool {
    let mut distinct = HashSet::new();
    hashes.iter().all(|hash| !distinct.insert(hash) || distinct.len() * USUAL_COPIES <= hashes.len())
}

/// A row that was pasted twice has the same target twice. Rows that meet by chance often have not.
fn repeats_by_chance(table: &Table, target: &Column, rows: &[u32], hashes: &[u64]) -> bool {
    let inspected = rows.len().min(INSPECTED_ROWS);
    let distinct = hashes[..inspected].iter().collect::<HashSet<_>>().len();
    let copies = inspected - distinct;
    let features = |&row: &u32| -> Vec<&str> {
        let columns = table.columns().iter().filter(|column| column.name() != target.name());
        columns.map(|column| column.text(row as usize)).collect()
    };
    copies > 0 && {
        let rivals =
            distinct.saturating_sub(rows[..inspected].iter().map(features).collect::<HashSet<_>>().len());
        rivals * COPIES_PER_RIVAL >= copies
    }
}

/// Gives each further copy of a row a key of its own.
fn spread_copies(keys: &mut [u64]) {
    let mut copies: HashMap<u64, u64> = HashMap::new();
    for key in keys {
        let earlier = copies.entry(*key).or_default();
        *key = key.wrapping_add(earlier.wrapping_mul(GOLDEN_RATIO));
        *earlier += 1;
    }
}
