//! One column: its kind, and its cells read as any kind.

use std::borrow::Cow;
use std::sync::Arc;

use graven_values::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::cells::{Cells, Dictionary};
use crate::reading::{Fault, Habits, Proof, Reading, Scale};
use crate::spelling::{bare, date, is_gap, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    Date,
    Text,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) source: Arc<Source>,
    pub(crate) codes: Arc<Vec<u32>>,
}

/// The column as its file has it, shared by every selection of its rows.
#[derive(Debug)]
pub(crate) struct Source {
    name: String,
    file: String,
    habits: Habits,
    pub dictionary: Dictionary,
    /// None for text.
    pub reading: Option<Reading>,
}

/// A column whose kind is known, but whose ambiguous cells wait for the rest of the table.
pub(crate) struct Draft {
    cells: Cells,
    reading: Option<Reading>,
}

impl Draft {
    pub fn new(cells: Cells) -> Self {
        if let Some(reading) = cells.dictionary.typed().map(Reading::of) {
            return Self { cells, reading: Some(reading) };
        }
        let reading = [Scale::Numbers, Scale::Dates].into_iter().find_map(|scale| {
            let reading = Reading::scan(&cells.dictionary, scale, cells.dictionary.len() / 10 + 1);
            is_of_values(&reading, &cells).then_some(reading)
        });
        Self { cells, reading }
    }

    pub fn proof(&self, scale: Scale) -> Proof {
        let reading = self.reading.as_ref().filter(|reading| reading.scale == scale);
        reading.map(|reading| reading.proof).unwrap_or_default()
    }

    pub fn finish(self, name: String, file: &str, habits: Habits) -> Column {
        let Cells { dictionary, codes, .. } = self.cells;
        let reading = self.reading.map(|reading| reading.settle(habits));
        let source = Source { name, file: file.to_owned(), habits, dictionary, reading };
        Column { source: Arc::new(source), codes: Arc::new(codes) }
    }
}

/// Many different values with a few words among them are values with mistakes, which reading then
/// reports. A few values that repeat, as in 1, 2, 3, 4+ or in 36 months, 60 months, are categories.
fn is_of_values(reading: &Reading, cells: &Cells) -> bool {
    let Reading { found, strays, has_unit, .. } = *reading;
    if reading.values.len() < cells.dictionary.len() {
        return false;
    }
    if strays == 0 && !has_unit {
        return found > 0 || cells.dictionary.iter().all(|cell| is_gap(cell.trim()));
    }
    let varied = found >= 20 || (found >= 2 && found * 2 >= cells.codes.len());
    varied && strays <= (found / 10).max(1)
}

impl Column {
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The kind that the cells suggest. A column of gaps alone is a `Number`.
    pub fn kind(&self) -> Kind {
        match self.source.reading.as_ref().map(|reading| reading.scale) {
            Some(Scale::Numbers) => Kind::Number,
            Some(Scale::Dates) => Kind::Date,
            None => Kind::Text,
        }
    }

    /// The cell as written.
    pub fn text(&self, row: usize) -> &str {
        self.source.dictionary.cell(self.codes[row] as usize)
    }

    /// The cells as numbers, whatever the column's kind, with NaN for a gap.
    pub fn numbers(&self) -> Result<Cow<'_, [f64]>> {
        self.values(Scale::Numbers)
    }

    /// The cells as seconds since 1970 UTC, whatever the column's kind, with NaN for a gap.
    pub fn dates(&self) -> Result<Cow<'_, [f64]>> {
        self.values(Scale::Dates)
    }

    pub(crate) fn take(&self, rows: &[u32]) -> Self {
        let codes = rows.iter().map(|&row| self.codes[row as usize]).collect();
        Self { source: Arc::clone(&self.source), codes: Arc::new(codes) }
    }

    /// Spreads what is known of each distinct cell over the rows.
    pub(crate) fn by_row<T: Copy>(&self, by_code: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| by_code[code as usize]).collect()
    }

    fn values(&self, scale: Scale) -> Result<Cow<'_, [f64]>> {
        let source = &self.source;
        let reading = match &source.reading {
            Some(reading) if reading.scale == scale => reading,
            _ => &Reading::scan(&source.dictionary, scale, 0).settle(source.habits),
        };
        match reading.fault {
            Some((code, fault)) => Err(source.error(code, fault, scale)),
            None => Ok(self.by_row(&reading.values).into()),
        }
    }
}

impl Source {
    fn is_date_among_day_counts(&self, code: usize) -> bool {
        date::parse(bare(self.dictionary.cell(code))).is_some()
            && self.dictionary.iter().map(bare).any(date::is_day_count)
    }

    fn error(&self, code: usize, fault: Fault, scale: Scale) -> Error {
        const AS_DATES: &str = "format the whole column as dates in the spreadsheet and save it again";
        let (problem, fix) = match (fault, scale) {
            (Fault::DayCount, _) => ("looks like a spreadsheet's day count, not a date", AS_DATES),
            (Fault::Stray, Scale::Numbers) if self.is_date_among_day_counts(code) => {
                ("is a date among what look like a spreadsheet's day counts", AS_DATES)
            }
            (Fault::Stray, Scale::Numbers) => ("is not a number", "correct or empty the cell"),
            (Fault::Stray, Scale::Dates) => ("is not a date", "write it like 2024-01-31, or empty the cell"),
            (Fault::Ambiguous, Scale::Numbers) => (
                "may have a decimal mark or a thousands mark",
                "write numbers without thousands marks, and decimals with a fourth digit (1234 or 1.2340)",
            ),
            (Fault::Ambiguous, Scale::Dates) => {
                ("may have the day or the month first", "write the dates like 2024-01-31")
            }
            (Fault::OtherCurrency, _) => ("is in another currency than the cells above", "use one currency"),
        };
        let (cell, line) = (shown(self.dictionary.cell(code)), self.dictionary.line(code));
        Error::invalid(format!("{cell} in column {:?}, line {line} of {}, {problem}", self.name, self.file))
            .hint(format!("{fix}, or leave the column out"))
    }
}
