//! Finds out how columns changed, with no header and no key to go by.
//!
//! Each of a few new rows is paired with the old row that shares the most cells with it. A new column
//! then continues the old one that it equals in most of the pairs.

use foldhash::HashMap;

use crate::cells::{Cells, commonest};
use crate::layout::hash;
use crate::{Dialect, Layout, Source, Text};

const SAMPLES: usize = 32;

/// A row's cells, as hashes.
type Row = Vec<u64>;

impl Layout {
    /// `None` if no column of `text` seems to come from `source`.
    pub fn infer(text: &Text, dialect: Dialect, source: &Source) -> Option<Self> {
        let mut cells = Cells::new(dialect.delimiter);
        let fitting = |line| dialect.fits(cells.split(text, line)).then(|| hashes(&cells).collect());
        let samples: Vec<Row> = text.sample(SAMPLES).filter_map(fitting).collect();
        let mut pairs = Vec::new();
        let mut same_endings = false;
        for (new, row) in samples.iter().zip(likest(&samples, dialect, source)) {
            let (old, line) = source.row(row?);
            same_endings |= dialect.fits(cells.split(old, line));
            pairs.push((new, hashes(&cells).collect::<Row>()));
        }
        let (old_width, _) = commonest(&pairs.iter().map(|(_, old)| old.len()).collect::<Vec<_>>())?;
        pairs.retain(|(_, old)| old.len() == old_width);
        let columns = match_columns(&pairs, dialect.width, old_width);
        let whole = same_endings && old_width == dialect.width && columns == Self::unchanged(dialect).columns;
        columns.iter().any(Option::is_some).then_some(Self { dialect, columns, old_width, whole })
    }
}

fn hashes(cells: &Cells) -> impl Iterator<Item = u64> {
    (0..cells.width()).map(|column| hash(0, cells.get(column)))
}

/// A cell counts wherever it stands, and again for its place from the left and from the right, which
/// tells rows apart even when all columns hold the same few values.
fn features(cell: u64, column: usize, width: usize) -> [u64; 3] {
    [cell, cell.wrapping_add(column as u64 + 1), cell.wrapping_sub((width - column) as u64)]
}

/// For each sample, the source's row that shares the most features with it.
fn likest(samples: &[Row], dialect: Dialect, source: &Source) -> [Option<usize>; SAMPLES] {
    let mut holders = HashMap::<u64, [u16; SAMPLES]>::default();
    for (sample, row) in samples.iter().enumerate() {
        for (column, cell) in row.iter().enumerate() {
            for feature in features(*cell, column, row.len()) {
                holders.entry(feature).or_default()[sample] = 1;
            }
        }
    }
    let (mut best, mut rows) = ([0; SAMPLES], [None; SAMPLES]);
    let mut cells = Cells::new(dialect.delimiter);
    let lines = source.texts().iter().flat_map(|text| (0..text.lines()).map(move |line| (text, line)));
    for (row, (text, line)) in lines.enumerate() {
        let mut scores = [0u16; SAMPLES];
        let cells = cells.split(text, line);
        for (column, cell) in hashes(cells).enumerate() {
            for held in
                features(cell, column, cells.width()).iter().filter_map(|feature| holders.get(feature))
            {
                scores = std::array::from_fn(|sample| scores[sample].saturating_add(held[sample]));
            }
        }
        for sample in 0..SAMPLES {
            if scores[sample] > best[sample] || rows[sample].is_none() {
                (best[sample], rows[sample]) = (scores[sample], Some(row));
            }
        }
    }
    rows
}

fn match_columns(pairs: &[(&Row, Row)], width: usize, old_width: usize) -> Vec<Option<usize>> {
    let mut expected = 0;
    let origin = |new: usize| {
        let votes = |old: usize| pairs.iter().filter(|pair| pair.0[new] == pair.1[old]).count();
        let mut best = (0, expected);
        // From the column that would come next, which so wins ties.
        for old in (expected..old_width).chain(0..expected) {
            best = std::cmp::max_by_key((votes(old), old), best, |(votes, _)| *votes);
            if best.0 == pairs.len() {
                break;
            }
        }
        let found = (best.0 * 3 > pairs.len() * 2).then_some(best.1)?;
        expected = found + 1;
        Some(found)
    };
    (0..width).map(origin).collect()
}
