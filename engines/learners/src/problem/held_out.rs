//! Chooses the rows that tuning never sees.
//!
//! A row's side follows from its target and features, so it stays there whatever the seed, the
//! order of the rows, the unused columns, or the rows that are added later. Copies of a row stay
//! together, so that a model is not tested on what it has memorised. Where copies are separate
//! observations, that would hide whole kinds of rows and skew the targets of the rest, so there they
//! are spread evenly instead.

use std::collections::HashMap;

use super::copies::Copies;

/// One row in this many is held out.
const PARTS: u64 = 5;
/// Its multiples, modulo 2^64, lie evenly.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The training rows and the held-out rows, out of at least two. Neither side is empty.
pub fn split(copies: &Copies, usable: &[u32], truth: &[f64], classes: usize) -> (Vec<u32>, Vec<u32>) {
    let mut keys = copies.keys.clone();
    if copies.separate {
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

/// For each of the `training` rows, the place among them of the first that it must stay with.
pub fn originals(copies: &Copies, usable: &[u32], training: &[u32]) -> Vec<u32> {
    if copies.met_by_chance() || copies.repeats() == 0 {
        return (0..training.len() as u32).collect();
    }
    let mut first = HashMap::new();
    let keys = training.iter().filter_map(|row| usable.binary_search(row).ok()).map(|at| copies.keys[at]);
    keys.zip(0..).map(|(key, at)| *first.entry(key).or_insert(at)).collect()
}

/// What became of the copies, where it bears on the score.
pub fn note(copies: &Copies) -> Option<String> {
    let fate = match (copies.separate, copies.mostly_repeat()) {
        (true, _) => "were taken as separate observations, so a held-out row may have a copy in training",
        (false, true) => "were kept together, so the score is for rows unlike any in training",
        (false, false) => return None,
    };
    Some(format!("{} of the {} rows repeat another; copies {fate}", copies.repeats(), copies.keys.len()))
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
