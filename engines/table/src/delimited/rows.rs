//! Gathers the rows under a header into columns.

use csv::StringRecord;
use graven_values::{Error, Result};

use super::layout::reach;
use crate::cells::Cells;
use crate::format::Sheet;
use crate::limits;
use crate::spelling::{number, shown};

pub struct Header {
    names: StringRecord,
    pub separator: u8,
}

impl Header {
    pub fn new(names: StringRecord, separator: u8, line: u32, file: &str) -> Result<Self> {
        if holds_data(&names) {
            return Err(Error::invalid(format!(
                "line {line} of {file} holds numbers where column names belong"
            ))
            .hint("put a line above the rows that names every column"));
        }
        limits::check_width(names.len(), file)?;
        Ok(Self { names, separator })
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    pub fn sheet(&self, columns: Vec<Cells>, titles: Vec<String>) -> Sheet {
        let names = self.names.iter().map(str::to_owned).collect();
        Sheet { names, columns, decimal_point_usual: self.separator != b';', titles }
    }

    /// `next` reads a record and gives its line.
    pub fn gather(
        &self,
        file: &str,
        mut next: impl FnMut(&mut StringRecord) -> Result<Option<u32>>,
    ) -> Result<Vec<Cells>> {
        let header = &self.names;
        let (width, named) = (header.len(), reach(header));
        // Rows may leave out unnamed last columns, but not so many that filling them in swamps memory.
        let fewest = named.max(width / 16);
        let may_repeat =
            named > 1 && header.iter().any(|name| !name.is_empty() && number::plain(name).is_none());
        let mut columns: Vec<Cells> = (0..width).map(|_| Cells::default()).collect();
        let mut record = StringRecord::new();
        while let Some(line) = next(&mut record)? {
            if record.len() != width && (record.len() < fewest || reach(&record) > width) {
                return Err(self.ragged(&record, line, file));
            }
            if may_repeat && record.as_slice() == header.as_slice() && record == *header {
                return Err(Error::invalid(format!("line {line} of {file} repeats the header"))
                    .hint("keep only the first header when you join files"));
            }
            columns.iter_mut().zip(&record).for_each(|(column, cell)| column.push(cell, line));
            columns.iter_mut().skip(record.len()).for_each(|column| column.push("", line));
        }
        Ok(columns)
    }

    fn ragged(&self, record: &StringRecord, line: u32, file: &str) -> Error {
        let (found, width, separator) = (record.len(), self.width(), char::from(self.separator));
        let row = shown(&record.iter().collect::<Vec<_>>().join(&separator.to_string()));
        let cells = if found == 1 { "cell" } else { "cells" };
        let message = format!("line {line} of {file} has {found} {cells}, but the header has {width}: {row}");
        Error::invalid(message).hint(if found > width {
            format!("put quotes right around a cell that holds {separator:?}, and name every column")
        } else {
            format!(
                "give each row all its cells, with {separator:?} between them even if empty, or remove the line"
            )
        })
    }
}

/// Names may be numbers that count up, as years, wavelengths and pandas' 0, 1, 2 do.
fn holds_data(header: &StringRecord) -> bool {
    let numbers: Vec<f64> = header.iter().filter_map(|cell| number::plain(cell.trim())).collect();
    numbers.len() * 2 >= reach(header) && !numbers.is_sorted_by(|a, b| a < b)
}
