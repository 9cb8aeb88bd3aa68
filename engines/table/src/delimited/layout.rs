//! Finds the separator and the header from a file's first rows.

use std::cmp::Reverse;

use csv::StringRecord;
use graven_values::{Error, Result};

use super::Header;
use super::records::{Lines, Records};
use crate::format::empty;
use crate::spelling::{self, number};

/// The last wins a tie: commas stand in names and numbers far more often than the others do.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// Text never holds a zero byte, so with this separator each line is one cell.
const NO_SEPARATOR: u8 = 0;
pub const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 1 << 20;

pub struct Layout<'a> {
    pub titles: Vec<String>,
    pub header: Header,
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

    /// Whether this is a comment, or has an empty row under it.
    fn is_set_apart_from(&self, next: &Self) -> bool {
        self.cells[0].starts_with('#') || next.line > self.line + 1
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

    /// Greater for a likelier separator. None if this one cuts no header.
    fn fit(&self) -> Option<impl Ord + use<>> {
        let header = self.rows.first().filter(|header| header.cells.len() > 1)?;
        let fits = |row: &Row| row.cells.len() >= header.reach() && row.reach() <= header.cells.len();
        let agreement: isize = self.rows.iter().map(|row| if fits(row) { 1 } else { -1 }).sum();
        // A decimal comma cuts every row evenly but the header, which then passes for a title. So of
        // the separators that make a table, the one whose table starts first wins.
        let start = (agreement > 0 && self.rows.get(1).is_none_or(fits)).then_some(Reverse(header.line));
        // A separator that stands inside quoted cells leaves their closing quotes behind.
        let clean = !header.cells.iter().any(|cell| cell.matches('"').count() % 2 == 1);
        Some((start, agreement, clean))
    }

    /// Where the header is, if these whole lines are one column of numbers.
    fn header_of_numbers(&self) -> Option<usize> {
        let is_value = |cell: &str| spelling::is_gap_among_values(cell) || number::parse(cell).is_some();
        let at = self.rows.iter().rposition(|row| !is_value(row.cells[0].trim()))?;
        let header = &self.rows[at];
        let is_name = !header.cells[0].bytes().any(|byte| SEPARATORS.contains(&byte));
        let under_titles = self.rows[..at].iter().all(|row| !is_value(row.cells[0].trim()))
            && self.rows[..at].last().is_none_or(|above| above.is_set_apart_from(header));
        (is_name && under_titles && at + 1 < self.rows.len()).then_some(at)
    }
}

/// How many rows stand above the header: those clearly narrower than the table.
pub fn titles_among(rows: impl Iterator<Item = (u32, StringRecord)>) -> usize {
    titles(&rows.map(|(line, cells)| Row { cells, line, end: 0 }).collect::<Vec<_>>())
}

fn titles(rows: &[Row]) -> usize {
    let median = |size: fn(&Row) -> usize| {
        let mut sizes: Vec<usize> = rows[rows.len() / 2..].iter().map(size).collect();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied().unwrap_or_default()
    };
    let full = match (median(Row::reach), median(|row| row.cells.len())) {
        (1, 2..) => rows.iter().map(Row::reach).max().unwrap_or_default(),
        (reach, _) => reach,
    };
    let is_title = |pair: &&[Row]| {
        let reach = pair[0].reach();
        reach < full && (reach * 2 <= full || pair[0].is_set_apart_from(&pair[1]))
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
        return Err(sample.fault.unwrap_or_else(|| empty(lines.file)));
    };
    let (end, line) = (header.end, header.line);
    let header = Header::new(header.cells, sample.separator, line, lines.file)?;
    let above = lines.text.lines().take((line - lines.first) as usize);
    // A spreadsheet pads a title with separators, and may quote it.
    let is_padding = |c: char| c == char::from(sample.separator) || c == '"' || c.is_whitespace();
    let titles =
        above.map(|line| line.trim_matches(is_padding).to_owned()).filter(|line| !line.is_empty()).collect();
    Ok(Layout { titles, header, body: lines.split_at(end).1 })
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
    let mut whole = Sample::new(lines, NO_SEPARATOR);
    // One column of numbers such as 1,5 must not pass for two columns under a title.
    if let Some(header) = whole.header_of_numbers() {
        whole.rows.drain(..header);
        return whole;
    }
    let samples = SEPARATORS.into_iter().map(|separator| Sample::new(lines, separator));
    samples.filter(|sample| sample.fit().is_some()).max_by_key(Sample::fit).unwrap_or(whole)
}
