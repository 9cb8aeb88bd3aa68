//! A table: named, typed columns of one length.

use graven_values::{Error, Result};

use crate::arrow::parquet;
use crate::cells::Cells;
use crate::column::{Column, Draft};
use crate::reading::{Habits, Proof, Scale};
use crate::spelling::composed;
use crate::threads::Threads;
use crate::{decode, delimited, header, limits, row_hash, totals};

/// Holds at least one column.
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    columns: Vec<Column>,
}

/// What a format's reader hands over: the header and the cells, as written.
pub(crate) struct Sheet {
    pub names: Vec<String>,
    pub columns: Vec<Cells>,
    /// Whether 1.234 is a fraction unless the table shows otherwise.
    pub decimal_point_usual: bool,
    /// The titles and comments above the header.
    pub titles: Vec<String>,
}

impl Sheet {
    /// Gzip may expand to `most` bytes. The threads suit the table's size.
    pub fn parse(bytes: &[u8], name: &str, most: usize) -> Result<(Self, Threads)> {
        let bytes = decode::gunzip(bytes, name, most)?;
        if parquet::is_parquet(&bytes) {
            return parquet::read(&bytes, name, most);
        }
        let threads = Threads::for_bytes(bytes.len());
        Ok((delimited::read(&decode::text(&bytes, name)?, name, &threads)?, threads))
    }
}

impl Table {
    /// Reads CSV, TSV or Parquet, plain or gzipped. `name` is for messages.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let (sheet, threads) = Sheet::parse(bytes, name, limits::TEXT_BYTES)?;
        Self::from_sheet(sheet, name, &threads)
    }

    pub(crate) fn from_sheet(sheet: Sheet, name: &str, threads: &Threads) -> Result<Self> {
        let decimal_point_usual = sheet.decimal_point_usual;
        let (names, columns) = header::named_columns(&sheet.names, sheet.columns, header::is_leftover);
        if columns.first().is_none_or(|cells| cells.codes.is_empty()) {
            return Err(Error::invalid(format!("{name} has a header but no rows"))
                .hint("put the rows under the line that names the columns"));
        }
        let drafts = threads.map(columns, Draft::new);
        let proof = |scale| drafts.iter().map(|draft| draft.proof(scale)).fold(Proof::default(), Proof::and);
        let habits =
            Habits { numbers: proof(Scale::Numbers), dates: proof(Scale::Dates), decimal_point_usual };
        let columns = drafts.into_iter().zip(names).map(|(draft, column)| draft.finish(column, name, habits));
        let table = Self { name: name.to_owned(), columns: columns.collect() };
        totals::refuse(&table)?;
        Ok(table)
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
                self.columns.push(Draft::new(cells).finish(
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
