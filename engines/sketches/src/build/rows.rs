//! A table's distinct rows, in an order of their own.

use graven_table::Table;
use graven_values::{Error, Layout, Result};

use super::column::Column;
use super::{COMMON, Options};
use crate::maps::{Cells, level_hash, mix};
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
        let (rows, copies) = distinct(&columns, table.rows());
        if rows.len() < COMMON {
            let (name, count) = (table.name(), rows.len());
            return Err(Error::invalid(format!(
                "{name} has too few different rows for a sketch: {count}, and it takes {COMMON} to hide each one"
            ))
            .hint("add rows; those that are equal in the sketched columns count once"));
        }
        let keep = |cells: Option<Cells>| cells.map_or(Column::Absent, |cells| Column::new(cells, &rows));
        Ok(Self { columns: parallel::map(threads, columns, keep), copies })
    }

    pub fn len(&self) -> usize {
        self.copies.len()
    }
}

/// One of each set of equal rows, and the set's size.
fn distinct(columns: &[Option<Cells>], count: usize) -> (Vec<u32>, Vec<u32>) {
    let mut keys: Vec<Key> = (0..count as u32).map(|row| Key { order: 0, identity: 0, row }).collect();
    columns.iter().flatten().for_each(|cells| add_to_keys(cells, &mut keys));
    keys.sort_unstable_by_key(|key| (key.order, key.identity));
    keys.chunk_by(|a, b| a.identity == b.identity).map(|equal| (equal[0].row, equal.len() as u32)).unzip()
}

struct Key {
    /// A hash that ignores the numbers' units, so that a change of units leaves the groups as they are.
    order: u64,
    identity: u64,
    row: u32,
}

impl Key {
    fn add(&mut self, order: u64, identity: u64) {
        self.order = mix(self.order ^ order);
        self.identity = mix(self.identity ^ identity);
    }
}

fn add_to_keys(cells: &Cells, keys: &mut [Key]) {
    match cells {
        Cells::Numbers { width, values } => {
            let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| {
                (if value < low { value } else { low }, if value > high { value } else { high })
            });
            // No round fraction of the range falls on the edge of a cell.
            let cells = 1e5 * std::f64::consts::PI / (high - low);
            for (key, values) in keys.iter_mut().zip(values.chunks_exact(*width)) {
                for value in values {
                    key.add(u64::from(((value - low) * cells) as u32), (value + 0.0).to_bits());
                }
            }
        }
        Cells::Levels { names, codes } => {
            let hashes: Vec<u64> = names.iter().map(|name| level_hash(name)).collect();
            for (key, &code) in keys.iter_mut().zip(codes) {
                key.add(hashes[code as usize], hashes[code as usize]);
            }
        }
        Cells::Words(rows) => {
            for (key, words) in keys.iter_mut().zip(rows) {
                words.iter().chain([&0]).for_each(|&word| key.add(word, word));
            }
        }
    }
}
