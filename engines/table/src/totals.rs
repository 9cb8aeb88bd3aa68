//! A spreadsheet's last row of totals, which a model would learn as one huge case.

use graven_values::{Error, Result};

use crate::column::{Column, Kind};
use crate::table::Table;

const WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];

/// Fails if the last row alone says "Total" and has a number that sums those above it.
pub fn refuse(table: &Table) -> Result<()> {
    let mut lines = table
        .columns()
        .iter()
        .filter(|column| column.source.dictionary.typed().is_none())
        .filter_map(|column| {
            let (&last, above) = column.codes.split_last()?;
            let dictionary = &column.source.dictionary;
            let word = dictionary.cell(last as usize).trim().trim_end_matches(':').to_lowercase();
            (WORDS.contains(&word.as_str()) && !above.contains(&last)).then(|| dictionary.line(last as usize))
        });
    match lines.next() {
        Some(line) if table.columns().iter().any(ends_with_its_sum) => {
            Err(Error::invalid(format!("line {line} of {} is a row of totals", table.name()))
                .hint("remove that line"))
        }
        _ => Ok(()),
    }
}

fn ends_with_its_sum(column: &Column) -> bool {
    let numbers =
        (column.kind() == Kind::Number).then(|| column.numbers().ok()).flatten().unwrap_or_default();
    numbers.split_last().is_some_and(|(last, above)| {
        let sum: f64 = above.iter().filter(|value| !value.is_nan()).sum();
        // Cells are often rounded for show, and their total is not.
        above.len() > 1 && (sum - last).abs() < last.abs() * 1e-3
    })
}
