//! Pairs the rows that have neither an equal nor a key.
//!
//! Only rows that agree in a whole band of columns are compared, as in locality-sensitive hashing
//! (Indyk and Motwani, 1998), and each with a few others at most, so the work is near linear.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashSet;

use super::Versions;
use super::likeness::Likeness;
use super::pairs::{Both, Hashed, NEW, OLD, Pairs, buckets, spread};
use crate::threads::Threads;

const BANDS: usize = 24;
/// How far to each side of its own place in a bucket a row looks.
const REACH: usize = 8;
/// A row whose best partner went to another tries again, this often at most.
const ROUNDS: usize = 4;
/// Rewritten columns are told from this many rows at most, and at least.
const PROBED_ROWS: usize = 500;
const FEWEST_PROBED: usize = 8;

pub fn pair(versions: &Versions, pairs: &mut Pairs) {
    let left = pairs.left();
    let counts = left.each_ref().map(Vec::len);
    if counts.contains(&0) {
        return;
    }
    let mut search = Search { likeness: Likeness::new(versions, left), threads: &versions.threads };
    let mut found = Pairs::new(counts[OLD], counts[NEW]);
    found.join(&search.hashes(&search.likeness.steady, &found.left()));
    let left = found.left();
    let fewer = left[OLD].len().min(left[NEW].len());
    if fewer >= FEWEST_PROBED && fewer * 2 >= versions.old.rows().min(versions.new.rows()) {
        search.set_aside_rewritten(&left);
        found.join(&search.hashes(&search.likeness.steady, &left));
    }
    pair_edits_in_place(&search.likeness, &mut found);
    for _ in 0..ROUNDS {
        let wishes = search.best_partners(&found.left());
        if wishes.iter().filter(|&&[old, new]| found.add(old, new)).count() == wishes.len() {
            break;
        }
    }
    let rows = &search.likeness.rows;
    for [old, new] in found.all() {
        pairs.add(rows[OLD][old as usize], rows[NEW][new as usize]);
    }
    pair_after_neighbours(&search.likeness, &found.left()[OLD], pairs);
}

/// Where rows have few values, several are one cell away, and the one with the same number is meant.
fn pair_edits_in_place(likeness: &Likeness, found: &mut Pairs) {
    let judge = likeness.judge(likeness.rows[NEW].len());
    for &old in &found.left()[OLD] {
        if let Ok(new) = likeness.rows[NEW].binary_search(&likeness.rows[OLD][old as usize])
            && likeness.agreement([old, new as u32]).1 == 1
            && judge([old, new as u32]).is_some()
        {
            found.add(old, new as u32);
        }
    }
}

/// A row that follows the same row in both versions needs only half of its cells to agree.
fn pair_after_neighbours(likeness: &Likeness, left: &[u32], pairs: &mut Pairs) {
    for &old in left {
        let row = likeness.rows[OLD][old as usize];
        let place = row.checked_sub(1).map_or(Some(0), |above| Some(pairs.partner(OLD, above)? + 1));
        if let Some(new) = place.and_then(|place| likeness.rows[NEW].binary_search(&place).ok())
            && likeness.agreement([old, new as u32]).1 * 2 <= likeness.steady.len()
        {
            pairs.add(row, likeness.rows[NEW][new]);
        }
    }
}

struct Search<'a> {
    likeness: Likeness,
    threads: &'a Threads,
}

impl Search<'_> {
    fn hashes(&self, columns: &[usize], rows: &Both<Vec<u32>>) -> Both<Vec<Hashed>> {
        let hashed =
            |side: usize| rows[side].iter().map(move |&row| (self.likeness.hash(side, row, columns), row));
        let old: Vec<Hashed> = hashed(OLD).collect();
        let new = if old.len() <= PROBED_ROWS {
            let wanted: HashSet<u64> = old.iter().map(|(hash, _)| *hash).collect();
            hashed(NEW).filter(|(hash, _)| wanted.contains(hash)).collect()
        } else {
            hashed(NEW).collect()
        };
        let mut both = [old, new];
        self.threads.map(both.iter_mut().collect(), |side| side.sort_unstable());
        both
    }

    /// A column is rewritten if most of its values are gone, or differ between rows that are otherwise alike.
    fn set_aside_rewritten(&mut self, left: &Both<Vec<u32>>) {
        let probe = [spread(&left[OLD], PROBED_ROWS), left[NEW].clone()];
        let remains = self.threads.map(self.likeness.steady.clone(), |at| {
            let mark = |side, row: &u32| self.likeness.marks(side, *row)[at];
            let mut gone: HashSet<u32> = probe[OLD].iter().map(|row| mark(OLD, row)).collect();
            probe[NEW].iter().any(|row| gone.remove(&mark(NEW, row)) && gone.is_empty());
            (probe[OLD].iter().filter(|row| gone.contains(&mark(OLD, row))).count() * 2 <= probe[OLD].len())
                .then_some(at)
        });
        self.narrow(remains.into_iter().flatten().collect());
        let alike = self.best_partners(&probe);
        if alike.len() * 2 >= probe[OLD].len() {
            let agrees = |at: usize, &[old, new]: &Both<u32>| {
                self.likeness.marks(OLD, old)[at] == self.likeness.marks(NEW, new)[at]
            };
            let holds = |&at: &usize| alike.iter().filter(|pair| agrees(at, pair)).count() * 2 > alike.len();
            self.narrow(self.likeness.steady.iter().copied().filter(holds).collect());
        }
    }

    /// With most columns new, these are other rows, unless one that remains tells each row from the rest.
    fn narrow(&mut self, steady: Vec<usize>) {
        let Likeness { weights, rows, .. } = &self.likeness;
        let telling = steady.iter().any(|&at| weights[at] > (rows[OLD].len() as f32).log2());
        if steady.len() * 2 >= weights.len() || telling {
            self.likeness.steady = steady;
        }
    }

    /// Runs of columns that are just long enough to tell `rows` apart. Every column is outside one of
    /// them, so a row with one changed cell always meets its partner.
    fn bands(&self, rows: usize) -> Vec<Vec<usize>> {
        let Likeness { steady, weights, .. } = &self.likeness;
        let step = steady.len().div_ceil(BANDS);
        let bands = (0..steady.len()).step_by(step).map(|start| {
            let mut lacking = (rows as f32).log2() + 2.0;
            let run = steady.iter().copied().cycle().skip(start).take(steady.len() - step);
            run.take_while(|&at| {
                let wanted = lacking > 0.0;
                lacking -= weights[at];
                wanted
            })
            .collect::<Vec<_>>()
        });
        bands.filter(|band| !band.is_empty()).collect()
    }

    /// For each old row the new one that is most like it, if any is alike enough. The best come first.
    fn best_partners(&self, rows: &Both<Vec<u32>>) -> Vec<Both<u32>> {
        if rows.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let rivals = rows[OLD].len().max(rows[NEW].len());
        let judge = self.likeness.judge(rivals);
        // The score, then the nearness in the bucket, so that copies wish for different partners, then the row.
        let best: Vec<AtomicU64> = self.likeness.rows[OLD].iter().map(|_| AtomicU64::new(0)).collect();
        self.threads.map(self.bands(rivals), |band| {
            for [olds, news] in buckets(&self.hashes(&band, rows)) {
                for (place, &(_, old)) in olds.iter().enumerate() {
                    let middle = place * news.len() / olds.len();
                    let near =
                        news.iter().enumerate().take(middle + REACH + 1).skip(middle.saturating_sub(REACH));
                    for (at, &(_, new)) in near {
                        let Some(score) = judge([old, new]) else { continue };
                        let rank = score.to_bits() & !0xff | (0xff - at.abs_diff(middle) as u32);
                        best[old as usize]
                            .fetch_max(u64::from(rank) << 32 | u64::from(new), Ordering::Relaxed);
                    }
                }
            }
        });
        let best = best.into_iter().map(|best| Reverse(best.into_inner())).zip(0..);
        let mut wishes: Vec<_> = best.filter(|(best, _)| best.0 > 0).collect();
        wishes.sort_unstable();
        wishes.into_iter().map(|(best, old)| [old, best.0 as u32]).collect()
    }
}
