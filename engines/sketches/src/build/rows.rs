//! A table's distinct rows, in an order of their own.

use graven_table::Table;
use graven_values::{Error, Layout, Result};

use super::column::{Column, Numbers};
use super::{COMMON, Options};
use crate::maps::{Cells, mix};
use crate::{layout, parallel};

/// The order looks random, so the first rows are a sample.
pub struct Rows {
    /// The features, then the target.
    pub columns: Vec<Column>,
    /// How often the table has each row.
    pub copies: Vec<u32>,
}

impl Rows {
    pub fn read(table: &Table, layout: &Layout, options: &Options, threads: usize) -> Result<Self> {
        let mut found: Vec<_> =
            layout.features.iter().map(|feature| table.column(&feature.name).ok()).collect();
        if found.iter().all(Option::is_none) {
            let names = layout.features.iter().map(|feature| &feature.name);
            return Err(Error::invalid(format!("{} has none of the island's columns", table.name()))
                .suggest(table.columns()[0].name(), names));
        }
        found.push(options.target.map(|name| table.column(name)).transpose()?);
        let read = parallel::map(
            threads,
            found.into_iter().zip(layout::columns(layout)).collect(),
            |(column, it)| {
                column.map(|column| Cells::read(column, it.map, options.images, options.threads)).transpose()
            },
        );
        let columns = read.into_iter().collect::<Result<Vec<_>>>()?;
        let (rows, copies) = distinct(&columns, table.rows(), threads);
        if rows.len() < COMMON {
            let (name, count) = (table.name(), rows.len());
            return Err(Error::invalid(format!(
                "{name} has too few different rows for a sketch: {count}, and it takes {COMMON} to hide each one"
            ))
            .hint("add rows; those that are equal in the sketched columns count once"));
        }
        let keep = |cells: Option<Cells>| cells.map_or(Column::Absent, |cells| Column::new(cells, &rows));
        let columns = parallel::map(threads, columns, keep);
        let order = shuffled(&columns, &copies, threads);
        let columns = parallel::map(threads, columns, |column| column.arranged(&order));
        Ok(Self { columns, copies: order.iter().map(|&row| copies[row]).collect() })
    }

    pub fn len(&self) -> usize {
        self.copies.len()
    }
}

/// One of each set of equal rows, and the set's size.
fn distinct(columns: &[Option<Cells>], count: usize, threads: usize) -> (Vec<u32>, Vec<u32>) {
    let hashes = hashed(count, threads, |first, hashes| {
        for cells in columns.iter().flatten() {
            match cells {
                Cells::Numbers { width, values } => {
                    add(hashes, values[first * width..].chunks_exact(*width), |value| (value + 0.0).to_bits())
                }
                Cells::Levels { codes, .. } => add(hashes, codes[first..].chunks(1), u64::from),
                Cells::Words(rows) => add(hashes, rows[first..].iter().map(Vec::as_slice), |word| word),
            }
        }
    });
    let mut keys: Vec<(u64, u32)> = hashes.into_iter().zip(0..).collect();
    keys.sort_unstable_by_key(|key| key.0);
    keys.chunk_by(|a, b| a.0 == b.0).map(|equal| (equal[0].1, equal.len() as u32)).unzip()
}

/// Orders the rows by a hash of what may be shown of them, so that a rare value cannot even sway the
/// sample. The hash ignores the numbers' units, so that a change of units leaves the groups as they are.
fn shuffled(columns: &[Column], copies: &[u32], threads: usize) -> Vec<usize> {
    let ranges = parallel::map(threads, columns.iter().collect(), |column| {
        let values = if let Column::Numbers(Numbers { values, .. }) = column { &values[..] } else { &[] };
        values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| {
            (if value < low { value } else { low }, if value > high { value } else { high })
        })
    });
    let hashes = hashed(copies.len(), threads, |first, hashes| {
        for (column, (low, high)) in columns.iter().zip(&ranges) {
            match column {
                Column::Numbers(Numbers { width, values, .. }) => {
                    // No round fraction of the range falls on the edge of a cell.
                    let cells = 1e5 * std::f64::consts::PI / (high - low);
                    add(hashes, values[first * width..].chunks_exact(*width), |value| {
                        ((value - low) * cells) as u64
                    });
                }
                Column::Levels { codes, .. } => add(hashes, codes[first..].chunks(1), u64::from),
                Column::Absent | Column::Withheld => {}
            }
        }
    });
    let mut keys: Vec<_> = hashes.into_iter().zip(copies.iter().copied().zip(0u32..)).collect();
    keys.sort_unstable();
    keys.into_iter().map(|(_, (_, row))| row as usize).collect()
}

/// A hash for each row. `fill` gets a stretch of them that fits the cache, and the number of its first.
fn hashed(count: usize, threads: usize, fill: impl Fn(usize, &mut [u64]) + Sync) -> Vec<u64> {
    const STRETCH: usize = 2048;
    let mut hashes = vec![0; count];
    let stretches = hashes.chunks_mut(STRETCH).enumerate().collect();
    parallel::map(threads, stretches, |(at, stretch)| fill(at * STRETCH, stretch));
    hashes
}

/// Mixes a cell into each row's hash.
fn add<'a, T: Copy + 'a>(hashes: &mut [u64], cells: impl Iterator<Item = &'a [T]>, bits: impl Fn(T) -> u64) {
    for (hash, cell) in hashes.iter_mut().zip(cells) {
        *hash = cell.iter().fold(hash.wrapping_add(1), |hash, &part| mix(hash ^ bits(part)));
    }
}
