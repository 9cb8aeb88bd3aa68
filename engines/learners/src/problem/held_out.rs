//! Chooses the rows that tuning never sees.
//!
//! A row's side follows from its own cells, so it stays there whatever the seed, the order of the
//! rows, or the rows that are added later.

use std::collections::HashMap;

/// One row in this many is held out.
const PARTS: u64 = 5;
/// Where a row has this many copies on average, copies are separate observations, not mistakes.
const USUAL_COPIES: usize = 5;
/// Its multiples, modulo 2^64, lie evenly.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The training rows and the held-out rows, out of at least two. Neither side is empty.
pub fn split(usable: &[u32], hashes: &[u64], truth: &[f64], classes: usize) -> (Vec<u32>, Vec<u32>) {
    let keys = keys(usable.iter().map(|&row| hashes[row as usize]).collect());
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

/// Copies of a row share a key, so that a model is not tested on what it has memorised. In a table
/// that mostly repeats, that would hide whole kinds of rows, so copies are spread evenly instead.
fn keys(hashes: Vec<u64>) -> Vec<u64> {
    let mut copies: HashMap<u64, u64> = HashMap::new();
    let mut spread = Vec::new();
    for &hash in &hashes {
        let earlier = copies.entry(hash).or_default();
        spread.push(hash.wrapping_add(earlier.wrapping_mul(GOLDEN_RATIO)));
        *earlier += 1;
        if copies.len() * USUAL_COPIES > hashes.len() {
            return hashes;
        }
    }
    spread
}
