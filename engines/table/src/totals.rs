//! A spreadsheet's last row of totals, which a model would learn as one huge case.

use std::collections::HashSet;

use graven_values::{Error, Result};

use crate::column::Column;
use crate::reading::Scale;
use crate::table::Table;

const WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];

/// What is known of the batches before the last.
#[derive(Default)]
pub struct Totals {
    rows: usize,
    /// By column.
    sums: Vec<f64>,
    /// Cells that say "Total", each with the place of its column.
    words: HashSet<(usize, String)>,
}

impl Totals {
    pub fn add(&mut self, batch: &Table) {
        self.rows += batch.rows();
        self.sums.resize(batch.columns().len(), 0.0);
        for (place, column) in batch.columns().iter().enumerate() {
            self.sums[place] += sum(column, &column.codes);
            if column.source.reading.as_ref().is_none_or(|reading| reading.strays > 0) {
                let words = column.source.dictionary.iter().filter(|cell| says_total(cell));
                self.words.extend(words.map(|word| (place, word.to_owned())));
            }
        }
    }

    /// Fails if the last row alone says "Total" and has a number that sums those above it.
    pub fn refuse(&self, last: &Table) -> Result<()> {
        let columns = || last.columns().iter().enumerate();
        match columns().find_map(|(place, column)| self.line_of_last_word(place, column)) {
            Some(line) if columns().any(|(place, column)| self.ends_with_its_sum(place, column)) => {
                Err(Error::invalid(format!("line {line} of {} is a row of totals", last.name()))
                    .hint("remove that line"))
            }
            _ => Ok(()),
        }
    }

    fn line_of_last_word(&self, place: usize, column: &Column) -> Option<u32> {
        let dictionary = Some(&column.source.dictionary).filter(|dictionary| dictionary.typed().is_none())?;
        let (&last, above) = column.codes.split_last()?;
        let word = dictionary.cell(last as usize);
        (says_total(word) && !above.contains(&last) && !self.words.contains(&(place, word.to_owned())))
            .then(|| dictionary.line(last as usize))
    }

    fn ends_with_its_sum(&self, place: usize, column: &Column) -> bool {
        let (above, last) = column.codes.split_at(column.codes.len() - 1);
        let (total, last) = (self.sums.get(place).unwrap_or(&0.0) + sum(column, above), sum(column, last));
        // Cells are often rounded for show, and their total is not.
        self.rows + above.len() > 1 && (total - last).abs() < last.abs() * 1e-3
    }
}

fn says_total(cell: &str) -> bool {
    let word = cell.trim().trim_end_matches(':');
    WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// NaN unless the column is of numbers.
fn sum(column: &Column, codes: &[u32]) -> f64 {
    match &column.source.reading {
        Some(reading) if reading.scale == Scale::Numbers && reading.fault.is_none() => {
            codes.iter().map(|&code| reading.values[code as usize]).filter(|value| !value.is_nan()).sum()
        }
        _ => f64::NAN,
    }
}
