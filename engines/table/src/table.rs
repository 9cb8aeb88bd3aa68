//! A table: named, typed columns of one length.

use graven_values::{Error, Result};

use crate::cells::Cells;
use crate::column::{Column, Draft};
use crate::format::Sheet;
use crate::reading::Habits;
use crate::spelling::composed;
use crate::threads::Threads;
use crate::totals::Totals;
use crate::typing::Typing;
use crate::{limits, row_hash};

/// Holds at least one column.
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    columns: Vec<Column>,
}

impl Table {
    /// Reads CSV, TSV, JSON rows, Parquet or xlsx, plain or gzipped. `name` is for messages.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let (sheet, threads) = Sheet::parse(bytes, name, limits::TEXT_BYTES)?;
        Self::from_sheet(sheet, name, &threads)
    }

    /// Whatever tables a file holds: each sheet of a workbook, hidden or not, and with any row of totals.
    pub fn all_in(bytes: &[u8], name: &str) -> Vec<Self> {
        let threads = Threads::for_bytes(bytes.len());
        let sheets = Sheet::all_in(bytes, name).into_iter();
        sheets.filter_map(|sheet| Typing::whole(sheet, name, &threads).ok()).collect()
    }

    pub(crate) fn from_sheet(sheet: Sheet, name: &str, threads: &Threads) -> Result<Self> {
        let table = Typing::whole(sheet, name, threads)?;
        Totals::default().refuse(&table)?;
        Ok(table)
    }

    pub(crate) fn of(name: &str, columns: Vec<Column>) -> Self {
        Self { name: name.to_owned(), columns }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn rows(&self) -> usize {
        self.columns[0].codes.len()
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column of this name, else the only one that differs from it in case or outer spaces.
    pub fn column(&self, name: &str) -> Result<&Column> {
        if let Some(column) = self.columns.iter().find(|column| column.name() == name) {
            return Ok(column);
        }
        let wanted = composed(name.trim()).to_lowercase();
        let alike: Vec<_> =
            self.columns.iter().filter(|column| column.name().to_lowercase() == wanted).collect();
        let missing = Error::invalid(format!("column {name:?} is not in {}", self.name));
        match alike[..] {
            [column] => Ok(column),
            [a, b, ..] => Err(missing.hint(format!("did you mean {:?} or {:?}?", a.name(), b.name()))),
            [] => Err(missing.suggest(name, self.columns.iter().map(Column::name))),
        }
    }

    /// These rows, in this order. Kinds, and the faults of columns, stay those of the whole table.
    ///
    /// # Panics
    /// If a row is past the end.
    #[must_use]
    pub fn take(&self, rows: &[u32]) -> Self {
        Self {
            name: self.name.clone(),
            columns: self.columns.iter().map(|column| column.take(rows)).collect(),
        }
    }

    /// These columns, in this order.
    ///
    /// # Panics
    /// If there are none.
    pub fn select(&self, names: &[&str]) -> Result<Self> {
        assert!(!names.is_empty(), "a table needs a column");
        let columns = names.iter().map(|name| self.column(name).cloned()).collect::<Result<_>>()?;
        Ok(Self { name: self.name.clone(), columns })
    }

    /// With a column of gaps for each of these names that it lacks.
    #[must_use]
    pub fn with_gaps_for(mut self, names: &[&str]) -> Self {
        for name in names {
            if self.column(name).is_err() {
                let mut cells = Cells::default();
                (0..self.rows()).for_each(|_| cells.push("", 0));
                self.columns.push(Draft::new(cells, None).finish(
                    (*name).to_owned(),
                    &self.name,
                    Habits::default(),
                ));
            }
        }
        self
    }

    /// For each row, a hash of its values and their columns' names, the same in every release
    /// however the file orders and spells them.
    pub fn row_hashes(&self) -> Vec<u64> {
        row_hash::row_hashes(&self.columns, self.rows())
    }
}
