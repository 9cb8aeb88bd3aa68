//! Each group's rounded moments in a column.

use std::cmp::Reverse;

use super::MIN_GROUP;
use super::column::{self, Column, RARE};
use crate::block::{Block, LEVELS_PER_POINT, Levels, Numbers, PARTS};

pub struct Groups {
    of_row: Vec<u8>,
    /// A row counts by its copies, but never for more than a fifth of its group.
    weights: Vec<f64>,
    /// Each group's distinct rows, and its rows with all their copies.
    sizes: Vec<usize>,
    pub totals: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    rows: usize,
    weight: f64,
    heaviest: f64,
    offsets: f64,
    squares: f64,
}

impl Sums {
    /// Where gaps leave a value more than a fifth of the weight, the column's mean makes up the rest.
    fn offset(&self) -> f64 {
        if self.rows < 3 { 0.0 } else { self.offsets / self.weight.max(self.heaviest * MIN_GROUP as f64) }
    }

    fn scatter(&self) -> f64 {
        if self.rows == 0 { 0.0 } else { (self.squares - self.offsets * self.offsets / self.weight).max(0.0) }
    }
}

/// The most that a row can count without being over a fifth of the total.
fn cap(copies: &mut [u32]) -> f64 {
    copies.sort_unstable_by_key(|&copies| Reverse(copies));
    let with_capped = |capped: usize| {
        let rest: f64 = copies[capped..].iter().map(|&copies| f64::from(copies)).sum();
        rest / (MIN_GROUP - capped) as f64
    };
    (0..MIN_GROUP).map(with_capped).fold(f64::MAX, f64::min)
}

impl Groups {
    pub fn new(of_row: Vec<u8>, copies: &[u32]) -> Self {
        let mut members = vec![Vec::new(); of_row.iter().max().map_or(0, |&last| usize::from(last) + 1)];
        of_row.iter().zip(copies).for_each(|(&group, &copies)| members[usize::from(group)].push(copies));
        let caps: Vec<f64> = members.iter_mut().map(|copies| cap(copies)).collect();
        let weight = |(&group, &copies): (&u8, &u32)| f64::from(copies).min(caps[usize::from(group)]);
        Self {
            weights: of_row.iter().zip(copies).map(weight).collect(),
            sizes: members.iter().map(Vec::len).collect(),
            totals: members.iter().map(|copies| copies.iter().map(|&it| f64::from(it)).sum()).collect(),
            of_row,
        }
    }

    /// Groups with fewer than `own_spread` values show only the spread that they have together.
    pub fn block(&self, column: &Column, own_spread: usize) -> Block {
        match column {
            Column::Absent => Block::Absent,
            Column::Withheld => Block::Withheld,
            Column::Numbers(numbers) => Block::Numbers(self.numbers(numbers, own_spread)),
            Column::Levels { names, codes } => Block::Levels(self.levels(names, codes)),
        }
    }

    fn rows(&self) -> impl Iterator<Item = (usize, f64)> {
        self.of_row.iter().zip(&self.weights).map(|(&group, &weight)| (usize::from(group), weight))
    }

    fn numbers(&self, column: &column::Numbers, own_spread: usize) -> Numbers {
        let width = column.width;
        let mut means = vec![0.0; self.sizes.len() * width];
        let mut deviations = means.clone();
        for (at, mean) in column.mean.iter().enumerate() {
            let sums = self.sums(column.values[at..].iter().step_by(width).map(|value| value - mean));
            let small = || sums.iter().filter(|sums| sums.rows < own_spread);
            // A few values have no spread to show, even together.
            let pooled = match small().map(|sums| sums.rows).sum() {
                0..MIN_GROUP => 0.0,
                _ => small().map(Sums::scatter).sum::<f64>() / small().map(|sums| sums.weight).sum::<f64>(),
            };
            for (group, sums) in sums.iter().enumerate() {
                means[group * width + at] = mean + sums.offset();
                let variance = if sums.rows < own_spread { pooled } else { sums.scatter() / sums.weight };
                deviations[group * width + at] = variance.sqrt();
            }
        }
        Numbers::round(column.step(), &means, &deviations)
    }

    fn sums(&self, offsets: impl Iterator<Item = f64>) -> Vec<Sums> {
        let mut sums = vec![Sums::default(); self.sizes.len()];
        for ((group, weight), offset) in self.rows().zip(offsets).filter(|(_, offset)| !offset.is_nan()) {
            let sums = &mut sums[group];
            sums.rows += 1;
            sums.weight += weight;
            sums.heaviest = if weight > sums.heaviest { weight } else { sums.heaviest };
            sums.offsets += weight * offset;
            sums.squares += weight * offset * offset;
        }
        sums
    }

    fn levels(&self, names: &[String], codes: &[u8]) -> Levels {
        let mut counts = vec![[0.0; RARE as usize + 1]; self.sizes.len()];
        self.rows()
            .zip(codes)
            .for_each(|((group, weight), &code)| counts[group][usize::from(code)] += weight);
        let mixes = counts.iter().map(|counts| mix(counts, names));
        Levels::of(mixes.collect())
    }
}

/// A group's commonest levels and their parts.
fn mix<'a>(counts: &[f64], names: &'a [String]) -> Vec<(&'a str, u8)> {
    let total: f64 = counts.iter().sum();
    let mut levels: Vec<_> = names.iter().zip(counts).collect();
    levels.sort_by(|a, b| b.1.total_cmp(a.1));
    // Rounding the running sum keeps the parts from exceeding the whole.
    let parts = |count: f64| (count / total * f64::from(PARTS)).round() as u8;
    let rounded = levels.into_iter().take(LEVELS_PER_POINT).scan(0.0, |sum, (name, count)| {
        let before = std::mem::replace(sum, *sum + count);
        Some((name.as_str(), parts(*sum) - parts(before)))
    });
    rounded.filter(|&(_, parts)| parts > 0).collect()
}
