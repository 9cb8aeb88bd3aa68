//! How alike two rows are.
//!
//! A cell that agrees counts by how seldom its column agrees by chance (Fellegi and Sunter, "A theory
//! for record linkage", 1969).

use super::Versions;
use super::pairs::{Both, NEW, OLD, RUN};
use crate::row_hash::{bytes_hash, mix};
use crate::spelling::{bare, is_gap};

/// The rows from which a column's chance of agreeing is estimated.
const WEIGHED_ROWS: usize = 1024;

/// The rows that have no equal, each as a short hash of every cell. A row is its place in `rows`.
pub struct Likeness {
    pub rows: Both<Vec<u32>>,
    marks: Both<Vec<u32>>,
    /// For each shared column, in bits.
    pub weights: Vec<f32>,
    /// The columns that count: all but those that were rewritten.
    pub steady: Vec<usize>,
}

impl Likeness {
    pub fn new(versions: &Versions, rows: Both<Vec<u32>>) -> Self {
        let width = versions.shared.len();
        let marks = [OLD, NEW].map(|side| {
            let mut marks = vec![0; rows[side].len() * width];
            let runs = marks.chunks_mut(RUN * width).zip(rows[side].chunks(RUN));
            versions.threads.map(runs.collect(), |(marks, rows)| {
                for (marks, &row) in marks.chunks_mut(width).zip(rows) {
                    marks
                        .iter_mut()
                        .zip(&versions.shared)
                        .for_each(|(to, shared)| *to = mark(shared.columns[side].text(row)));
                }
            });
            marks
        });
        let height = versions.old.rows();
        let count = height.min(WEIGHED_ROWS);
        let weights = versions.threads.map(versions.shared.iter().collect(), |shared| {
            let sample = (0..count).map(|at| mark(shared.columns[OLD].text((at * height / count) as u32)));
            weight(sample.collect()).min((height as f32).log2() + 1.0)
        });
        Self { rows, marks, weights, steady: (0..width).collect() }
    }

    pub fn marks(&self, side: usize, row: u32) -> &[u32] {
        let width = self.weights.len();
        &self.marks[side][row as usize * width..][..width]
    }

    pub fn hash(&self, side: usize, row: u32, columns: &[usize]) -> u64 {
        let marks = self.marks(side, row);
        columns.iter().fold(0, |hash, &at| mix(hash ^ u64::from(marks[at])))
    }

    /// The weight of the steady cells that agree, and the number of those that do not.
    pub fn agreement(&self, [old, new]: Both<u32>) -> (f32, usize) {
        let (old, new) = (self.marks(OLD, old), self.marks(NEW, new));
        self.steady.iter().fold((0.0, 0), |(weight, differing), &at| match old[at] == new[at] {
            true => (weight + self.weights[at], differing),
            false => (weight, differing + 1),
        })
    }

    /// A test that gives the score of two rows which are too alike to have met by chance among `rivals`.
    pub fn judge(&self, rivals: usize) -> impl Fn(Both<u32>) -> Option<f32> + Sync {
        let total: f32 = self.steady.iter().map(|&at| self.weights[at]).sum();
        let (width, luck) = (self.steady.len(), (rivals as f32).log2());
        move |pair| {
            let (weight, differing) = self.agreement(pair);
            // The bits that it takes to say which cells differ.
            let choice = (differing as f32 * (width as f32).log2()).min(width as f32);
            let alike = match differing {
                0 => true,
                // A shared label alone does not make two texts one row.
                1 => width > 3 || (width > 1 && weight * 4.0 >= total),
                _ => weight * 2.0 >= total && weight >= luck + choice,
            };
            alike.then_some(weight)
        }
    }
}

/// How seldom two of these marks are equal, in bits.
fn weight(mut marks: Vec<u32>) -> f32 {
    let pairs = |count: usize| (count * count.saturating_sub(1) / 2) as f32;
    marks.sort_unstable();
    let equal: f32 = marks.chunk_by(|a, b| a == b).map(|run| pairs(run.len())).sum();
    ((pairs(marks.len()) + 1.0) / (equal + 0.5)).log2()
}

/// Blind to what saving a table again tends to change, so that respelled rows still find each other:
/// padding, letter case, the decimal mark, zeros that end a fraction, and the word for a gap.
fn mark(cell: &str) -> u32 {
    let cell = Some(bare(cell)).filter(|cell| !is_gap(cell)).unwrap_or_default();
    let padded = cell.ends_with('0') && cell.contains(['.', ',']);
    let cell = if padded { cell.trim_end_matches('0').trim_end_matches(['.', ',']) } else { cell };
    let bytes = cell.bytes().map(|byte| if byte == b',' { b'.' } else { byte.to_ascii_lowercase() });
    bytes_hash(bytes) as u32
}
