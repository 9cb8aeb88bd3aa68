//! Finds the separator and the header from a file's first rows.

use csv::StringRecord;
use graven_values::{Error, Result};

use super::records::{Lines, Records};
use crate::spelling::{self, number};

/// The last wins a tie: commas stand in names and numbers far more often than the others do.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// Text never holds a zero byte, so with this separator each line is one cell.
const NO_SEPARATOR: u8 = 0;
const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 1 << 20;

pub struct Layout<'a> {
    pub separator: u8,
    pub header: StringRecord,
    pub body: Lines<'a>,
}

struct Row {
    cells: StringRecord,
    line: u32,
    end: usize,
}

impl Row {
    /// The number of cells up to the last that holds something.
    fn reach(&self) -> usize {
        reach(&self.cells)
    }
}

pub fn reach(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// The first rows as one separator cuts them, from the header on.
struct Sample {
    separator: u8,
    rows: Vec<Row>,
    fault: Option<Error>,
}

impl Sample {
    fn new(lines: Lines, separator: u8) -> Self {
        let mut records = Records::new(lines, separator);
        let (mut rows, mut fault) = (Vec::new(), None);
        while fault.is_none()
            && rows.len() < SAMPLE_ROWS
            && (rows.len() < 8 || records.offset() < SAMPLE_BYTES)
        {
            let mut cells = StringRecord::new();
            match records.read(&mut cells) {
                Ok(Some(line)) => rows.push(Row { cells, line, end: records.offset() }),
                Ok(None) => break,
                Err(error) => fault = Some(error),
            }
        }
        rows.drain(..titles(&rows));
        Self { separator, rows, fault }
    }

    /// How many rows are as wide as the header, less how many are not. None if it cuts no header.
    fn fit(&self) -> Option<(isize, bool)> {
        let header = self.rows.first().filter(|header| header.cells.len() > 1)?;
        let fits = |row: &Row| row.cells.len() >= header.reach() && row.reach() <= header.cells.len();
        let agreement = self.rows.iter().map(|row| if fits(row) { 1 } else { -1 }).sum();
        // A separator that stands inside quoted cells leaves their closing quotes behind.
        let clean = !header.cells.iter().any(|cell| cell.matches('"').count() % 2 == 1);
        Some((agreement, clean))
    }
}

/// How many rows stand above the header: those clearly narrower than the table.
fn titles(rows: &[Row]) -> usize {
    let mut reaches: Vec<usize> = rows[rows.len() / 2..].iter().map(Row::reach).collect();
    reaches.sort_unstable();
    let Some(&full) = reaches.get(reaches.len() / 2) else { return 0 };
    let is_title = |pair: &&[Row]| {
        let (row, reach) = (&pair[0], pair[0].reach());
        let set_apart = pair[1].line > row.line + 1 && rows[rows.len() - 1].line < 2 * rows.len() as u32 + 8;
        let comment = row.cells[0].starts_with('#');
        reach < full && (reach * 2 <= full || set_apart || comment)
    };
    rows.windows(2).take_while(is_title).count()
}

pub fn find(lines: Lines) -> Result<Layout> {
    let (declared, lines) = declared_separator(lines);
    let sample = match declared {
        Some(separator) => Sample::new(lines, separator),
        None => best_sample(lines),
    };
    let Some(header) = sample.rows.into_iter().next() else {
        let empty =
            || Error::invalid(format!("{} is empty", lines.file)).hint("a table needs a header and rows");
        return Err(sample.fault.unwrap_or_else(empty));
    };
    if holds_data(&header.cells) {
        let (line, file) = (header.line, lines.file);
        return Err(Error::invalid(format!("line {line} of {file} holds numbers where column names belong"))
            .hint("put a line above the rows that names every column"));
    }
    Ok(Layout { separator: sample.separator, header: header.cells, body: lines.split_at(header.end).1 })
}

/// Excel's `sep=;` line.
fn declared_separator(lines: Lines) -> (Option<u8>, Lines) {
    let first = lines.text.lines().next().unwrap_or_default();
    match first.trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', separator, ..] if separator.is_ascii() && first.len() < 8 => {
            (Some(*separator), lines.split_at(first.len()).1)
        }
        _ => (None, lines),
    }
}

fn best_sample(lines: Lines) -> Sample {
    let whole = Sample::new(lines, NO_SEPARATOR);
    // One column of numbers such as 1,5 must not pass for two columns under a title.
    let numeric = |row: &Row| {
        spelling::is_gap_among_values(row.cells[0].trim()) || number::parse(row.cells[0].trim()).is_some()
    };
    if let Some((header, rows)) = whole.rows.split_first()
        && !header.cells[0].bytes().any(|byte| SEPARATORS.contains(&byte))
        && !rows.is_empty()
        && rows.iter().all(numeric)
    {
        return whole;
    }
    let samples = SEPARATORS.into_iter().map(|separator| Sample::new(lines, separator));
    samples.filter(|sample| sample.fit().is_some()).max_by_key(Sample::fit).unwrap_or(whole)
}

/// Names may be numbers that count up, as years, wavelengths and pandas' 0, 1, 2 do.
fn holds_data(header: &StringRecord) -> bool {
    let numbers: Vec<f64> = header.iter().filter_map(|cell| number::plain(cell.trim())).collect();
    numbers.len() * 2 >= reach(header) && !numbers.is_sorted_by(|a, b| a < b)
}
