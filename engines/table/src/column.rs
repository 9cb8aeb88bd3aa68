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
    pub dictionary: Dictionary,
    /// None for text.
    pub reading: Option<Reading>,
    /// Text that also reads as values, as `36 months` does.
    latent: Option<Reading>,
}

/// A column whose kind is known, but whose ambiguous cells wait for the rest of the table.
pub(crate) struct Draft {
    pub cells: Cells,
    /// None where the cells cannot be read as values.
    pub reading: Option<Reading>,
    pub is_text: bool,
}

impl Draft {
    /// `above` is the scale of the column's earlier batches.
    pub fn new(cells: Cells, above: Option<Scale>) -> Self {
        if let Some(reading) = cells.dictionary.typed().map(Reading::of) {
            return Self { cells, reading: Some(reading), is_text: false };
        }
        let scales = if above == Some(Scale::Dates) {
            [Scale::Dates, Scale::Numbers]
        } else {
            [Scale::Numbers, Scale::Dates]
        };
        for scale in scales {
            let mut reading = Reading::scan(&cells.dictionary, scale, cells.dictionary.len() / 10 + 1);
            let is_clean = reading.strays == 0;
            let is_text = !(is_of_values(&reading, &cells) || is_clean && above == Some(scale));
            if is_clean || !is_text {
                if cells.has_fractions && scale == Scale::Numbers {
                    reading.proof = reading.proof.and(Proof::DECIMAL_POINT);
                }
                return Self { cells, reading: Some(reading), is_text };
            }
        }
        Self { cells, reading: None, is_text: true }
    }

    pub fn finish(self, name: String, file: &str, habits: Habits) -> Column {
        let Cells { dictionary, codes, .. } = self.cells;
        let settled = self.reading.map(|reading| reading.settle(habits));
        let (reading, latent) = if self.is_text { (None, settled) } else { (settled, None) };
        let source = Source { name, file: file.to_owned(), dictionary, reading, latent };
        Column { source: Arc::new(source), codes: Arc::new(codes) }
    }
}

/// Many different values with a few words among them are values with mistakes, which reading then
/// reports. A few values that repeat, as in 1, 2, 3, 4+ or in 36 months, 60 months, are categories.
fn is_of_values(reading: &Reading, cells: &Cells) -> bool {
    let Reading { found, strays, .. } = *reading;
    if reading.values.len() < cells.dictionary.len() {
        return false;
    }
    if strays == 0 && reading.unit.is_none() {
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
        let reading = match source.reading.as_ref().or(source.latent.as_ref()) {
            Some(reading) if reading.scale == scale => reading,
            _ => &Reading::scan(&source.dictionary, scale, 0).settle(Habits::default()),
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
            (Fault::OtherUnit, _) => ("has another unit than the cells above", "use one unit"),
            (Fault::Overturned, Scale::Numbers) => (
                "starts rows that show another decimal mark than was taken for the cells above",
                "write all numbers with a decimal point and without thousands marks",
            ),
            (Fault::Overturned, Scale::Dates) => (
                "starts rows that show another order of day and month than was taken for the cells above",
                "write the dates like 2024-01-31",
            ),
        };
        let (cell, line) = (shown(self.dictionary.cell(code)), self.dictionary.line(code));
        Error::invalid(format!("{cell} in column {:?}, line {line} of {}, {problem}", self.name, self.file))
            .hint(format!("{fix}, or leave the column out"))
    }
}
