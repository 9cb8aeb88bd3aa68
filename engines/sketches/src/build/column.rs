//! A column of distinct rows without its rare values. Nothing later sees what is dropped here.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::COMMON;
use crate::block::{MAX_LEVEL_BYTES, MAX_LEVELS};
use crate::maps::{Cells, LARGEST, words};
use crate::scale::quantile;

/// The code of a level that must not be named.
pub const RARE: u8 = MAX_LEVELS as u8;
const SAMPLE: usize = 2048;

pub enum Column {
    Absent,
    Withheld,
    Numbers(Numbers),
    Levels { names: Vec<String>, codes: Vec<u8> },
}

pub struct Numbers {
    pub width: usize,
    /// NaN for a gap.
    pub values: Vec<f64>,
    /// This and `unit` are set once the column is `arranged`.
    pub mean: Vec<f64>,
    /// A typical row's distance from the mean.
    pub unit: f64,
}

impl Column {
    pub fn new(cells: Cells, rows: &[u32]) -> Self {
        let rows = rows.iter().map(|&row| row as usize);
        match cells {
            Cells::Numbers { width, values } => Self::numbers(width, take(&values, width, rows)),
            Cells::Levels { names, codes } => {
                Self::levels(&names, rows.map(|row| codes[row] as usize).collect())
            }
            Cells::Words(texts) => Self::words(&rows.map(|row| &texts[row][..]).collect::<Vec<_>>()),
        }
    }

    fn numbers(width: usize, mut values: Vec<f64>) -> Self {
        let filled = values.iter().step_by(width).filter(|value| !value.is_nan()).count();
        if filled < COMMON {
            return Self::Withheld;
        }
        if width == 1 {
            pull_in_outliers(&mut values, (filled / 10).clamp(2, COMMON));
        }
        Self::Numbers(Numbers { width, values, mean: Vec::new(), unit: 0.0 })
    }

    /// Puts the rows in their final order, and measures the numbers in it.
    pub fn arranged(self, order: &[usize]) -> Self {
        match self {
            Self::Numbers(Numbers { width, values, .. }) => {
                Self::Numbers(Numbers::measure(width, take(&values, width, order.iter().copied())))
            }
            Self::Levels { names, codes } => {
                Self::Levels { names, codes: order.iter().map(|&row| codes[row]).collect() }
            }
            blank => blank,
        }
    }

    fn levels(names: &[String], codes: Vec<usize>) -> Self {
        let mut counts = vec![0; names.len()];
        codes.iter().for_each(|&code| counts[code] += 1);
        let is_common = |&code: &usize| counts[code] >= COMMON && names[code].len() <= MAX_LEVEL_BYTES;
        let mut kept: Vec<usize> = (0..names.len()).filter(is_common).collect();
        kept.sort_by_key(|&code| Reverse(counts[code]));
        kept.truncate(MAX_LEVELS);
        if kept.iter().all(|&code| names[code].is_empty()) {
            return Self::Withheld;
        }
        let mut recoded = vec![RARE; names.len()];
        kept.iter().enumerate().for_each(|(new, &code)| recoded[code] = new as u8);
        let names = kept.iter().map(|&code| names[code].clone()).collect();
        Self::Levels { names, codes: codes.iter().map(|&code| recoded[code]).collect() }
    }

    fn words(texts: &[&[u64]]) -> Self {
        let mut counts: HashMap<u64, usize> = HashMap::new();
        texts.iter().copied().flatten().for_each(|&word| *counts.entry(word).or_default() += 1);
        counts.retain(|_, count| *count >= COMMON);
        if counts.is_empty() {
            return Self::Withheld;
        }
        let mut values = vec![0.0; texts.len() * words::WIDTH];
        for (text, out) in texts.iter().zip(values.chunks_mut(words::WIDTH)) {
            words::write(text, |word| counts.contains_key(&word), out);
        }
        Self::numbers(words::WIDTH, values)
    }

    /// The rows from the least value to the greatest. Gaps stay where they are, and so spread evenly.
    pub fn ranked(&self, count: usize) -> Vec<usize> {
        let key = |row: usize| match self {
            Self::Numbers(numbers) => numbers.values[row * numbers.width],
            Self::Levels { codes, .. } => f64::from(codes[row]),
            Self::Absent | Self::Withheld => f64::NAN,
        };
        let mut filled: Vec<usize> = (0..count).filter(|&row| !key(row).is_nan()).collect();
        filled.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let mut filled = filled.into_iter();
        (0..count).map(|row| if key(row).is_nan() { row } else { filled.next().unwrap_or(row) }).collect()
    }
}

fn take(values: &[f64], width: usize, rows: impl Iterator<Item = usize>) -> Vec<f64> {
    match width {
        1 => rows.map(|row| values[row]).collect(),
        _ => rows.flat_map(|row| &values[row * width..][..width]).copied().collect(),
    }
}

impl Numbers {
    fn measure(width: usize, values: Vec<f64>) -> Self {
        let present = |at: usize| values[at..].iter().step_by(width).copied().filter(|value| !value.is_nan());
        let (mean, variances): (Vec<f64>, Vec<f64>) = (0..width).map(|at| moments(present(at))).unzip();
        let mut unit = variances.iter().sum::<f64>().sqrt();
        if width == 1 {
            // A heavy tail inflates the standard deviation far beyond the width of the bulk.
            let end = |share| quantile(present(0).take(SAMPLE).collect(), share).unwrap_or(0.0);
            let bulk = end(0.9) - end(0.1);
            unit = if bulk > 0.0 { unit.min(bulk) } else { unit };
        }
        Self { width, values, mean, unit }
    }

    /// What means are rounded to: 1, 2 or 5 times a power of ten, 4% to 10% of the unit.
    /// A constant keeps five digits.
    pub fn step(&self) -> f64 {
        let size = self.mean[0].abs();
        let wanted =
            if self.unit > 0.0 { self.unit / (self.width as f64).sqrt() / 10.0 } else { size * 1e-4 };
        // The margin keeps a round number on one side of the edge in any units.
        let wanted = wanted.max(size * 1e-11).max(10.0 / LARGEST) * 1.000_001;
        let power = 10f64.powi(wanted.log10().floor() as i32);
        crate::block::tidy(
            [5.0, 2.0].into_iter().find(|digit| digit * power <= wanted).unwrap_or(1.0) * power,
        )
    }
}

/// The mean and the variance, summed as offsets from the first value to keep their digits.
fn moments(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let mut values = values.peekable();
    let first = values.peek().copied().unwrap_or(0.0);
    let [count, sum, squares] = values
        .map(|value| value - first)
        .fold([0.0; 3], |[count, sum, squares], it| [count + 1.0, sum + it, squares + it * it]);
    (first + sum / count, (squares / count - (sum / count).powi(2)).max(0.0))
}

/// Replaces a value far outside the range from the `rank`-th least to the `rank`-th greatest by the
/// end of that range, which says nothing of how far out it was.
fn pull_in_outliers(values: &mut [f64], rank: usize) {
    let (low, high) =
        (-greatest(values.iter().map(|value| -value), rank), greatest(values.iter().copied(), rank));
    let margin = (high - low) / 2.0;
    for value in values.iter_mut().filter(|value| **value < low - margin || **value > high + margin) {
        *value = value.clamp(low, high);
    }
}

fn greatest(values: impl Iterator<Item = f64>, rank: usize) -> f64 {
    let mut top = vec![f64::MIN; rank];
    for value in values {
        if value > top[0] {
            top[0] = value;
            top.sort_unstable_by(f64::total_cmp);
        }
    }
    top[0]
}
