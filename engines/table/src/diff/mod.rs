//! What differs between two versions of a table.
//!
//! Hashes and likeness only choose which rows to lay side by side. Whether two cells are the same is
//! always decided by their text, so no rule for reading values can hide a change.

mod columns;
mod grid;
mod key;
mod likeness;
mod pairs;
mod report;
mod sample;
mod similar;

pub use grid::Grid;
pub use report::{ChangedColumn, ColumnChanges, Renamed, RowCounts, SampleCell, SampleRow, TableDiff};

use graven_values::{Error, Result};

use self::columns::Shared;
use self::pairs::Pairs;
use crate::threads::Threads;

/// A larger file is not compared.
pub const MAX_BYTES: u64 = crate::limits::COMPARED_BYTES as u64;

/// Two versions, and the columns that both have.
struct Versions<'a> {
    old: &'a Grid,
    new: &'a Grid,
    shared: Vec<Shared<'a>>,
    threads: Threads,
}

/// Rows are matched by the `key` columns if there are any, and a missing one is the only failure.
/// `samples` is how many rows of each kind to give.
pub fn compare(old: &Grid, new: &Grid, key: &[String], samples: usize) -> Result<TableDiff> {
    let threads = Threads::for_bytes((old.cells() + new.cells()) * 4);
    let mut versions = Versions { old, new, shared: columns::by_name(old, new), threads };
    versions.rename_equal_columns();
    let (mut pairs, mut used) = versions.pair_rows(key)?;
    if versions.rename_agreeing_columns(&pairs) {
        (pairs, used) = versions.pair_rows(key)?;
    }
    Ok(versions.report(&pairs, &used, samples))
}

impl Versions<'_> {
    /// Also gives the key that was used, as places in `shared`.
    fn pair_rows(&self, key: &[String]) -> Result<(Pairs, Vec<usize>)> {
        let mut key = key.iter().map(|name| self.place_of(name)).collect::<Result<Vec<_>>>()?;
        let mut pairs = Pairs::new(self.old.rows(), self.new.rows());
        if self.shared.is_empty() {
            return Ok((pairs, key));
        }
        pairs.join(&self.hashes(&(0..self.shared.len()).collect::<Vec<_>>(), &pairs.left()));
        if key.is_empty() {
            key.extend(self.plain_key(&pairs));
        }
        match key[..] {
            [] => similar::pair(self, &mut pairs),
            _ => pairs.join(&self.hashes(&key, &pairs.left())),
        }
        Ok((pairs, key))
    }

    fn place_of(&self, name: &str) -> Result<usize> {
        let find = |is: &dyn Fn(&str) -> bool| {
            self.shared.iter().position(|shared| shared.columns.iter().any(|column| is(&column.name)))
        };
        let loose = name.trim().to_lowercase();
        find(&|known| known == name).or_else(|| find(&|known| known.to_lowercase() == loose)).ok_or_else(
            || {
                Error::invalid(format!(
                    "the key column {name:?} is not in both versions of {}",
                    self.new.name
                ))
                .suggest(name, self.shared.iter().map(Shared::name))
            },
        )
    }
}
