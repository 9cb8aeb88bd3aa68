//! A table's cells as written.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use graven_values::Result;

use crate::cells::{Cells, Dictionary};
use crate::format::Sheet;
use crate::{header, limits};

/// Unlike a `Table`, it types nothing, may have no rows, and keeps row numbers and a row of totals.
pub struct Grid {
    pub(super) name: String,
    pub(super) titles: Vec<String>,
    pub(super) columns: Vec<Written>,
}

pub(super) struct Written {
    pub name: String,
    pub place: usize,
    dictionary: Dictionary,
    codes: Vec<u32>,
}

impl Grid {
    /// Reads what `Table::parse` reads. `name` is for messages.
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let (sheet, _) = Sheet::parse(bytes, name, limits::COMPARED_BYTES)?;
        let (names, columns) = header::named_columns(&sheet.names, sheet.columns, |_, name, cells| {
            header::is_blank(name, cells)
        });
        let columns = names.into_iter().zip(columns).enumerate();
        let columns = columns.map(|(place, (name, Cells { dictionary, codes, .. }))| Written {
            name,
            place,
            dictionary: dictionary.without_lines(),
            codes,
        });
        Ok(Self { name: name.to_owned(), titles: sheet.titles, columns: columns.collect() })
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.codes.len())
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn cells(&self) -> usize {
        self.rows() * self.width()
    }
}

impl Written {
    pub fn text(&self, row: u32) -> &str {
        self.dictionary.cell(self.codes[row as usize] as usize)
    }

    pub fn hash(&self, row: u32) -> u64 {
        FixedState::default().hash_one(self.text(row))
    }

    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        (0..self.codes.len() as u32).map(|row| self.hash(row))
    }
}
