//! The filled cells of a worksheet, laid out as a table. Empty rows and columns take no room.

use std::collections::BTreeMap;

use csv::StringRecord;
use graven_values::Result;

use crate::cells::Dictionary;
use crate::delimited::{Header, SAMPLE_ROWS, titles_among};
use crate::format::{Sheet, empty};
use crate::limits;

#[derive(Default)]
pub struct Filled {
    spots: Vec<Spot>,
    texts: Dictionary,
    /// The columns in use, each with whether it has a number with a fraction.
    columns: BTreeMap<u32, bool>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Spot {
    line: u32,
    column: u32,
    code: u32,
}

impl Filled {
    pub fn is_empty(&self) -> bool {
        self.spots.is_empty()
    }

    pub fn push(&mut self, line: u32, column: u32, text: &str, is_fraction: bool) {
        self.spots.push(Spot { line, column, code: self.spots.len() as u32 });
        self.texts.push(text);
        *self.columns.entry(column).or_default() |= is_fraction;
    }

    pub fn sheet(mut self, file: &str) -> Result<Sheet> {
        self.spots.sort_unstable();
        let rows: Vec<&[Spot]> = self.spots.chunk_by(|a, b| a.line == b.line).collect();
        limits::check_width(self.columns.len(), file)?;
        limits::check_density(rows.len(), self.columns.len(), self.spots.len(), file)?;
        let above =
            titles_among(rows.iter().take(SAMPLE_ROWS).map(|row| (row[0].line, self.flush_left(row))));
        let titles = rows[..above].iter().map(|row| self.cells(row).collect::<Vec<_>>().join(" ")).collect();
        let mut rows = rows[above..].iter();
        let mut names = StringRecord::new();
        let line = self.spread(rows.next().ok_or_else(|| empty(file))?, &mut names);
        let header = Header::new(names, b',', line, file)?;
        let mut columns =
            header.gather(file, |record| Ok(rows.next().map(|row| self.spread(row, record))))?;
        columns.iter_mut().zip(self.columns.values()).for_each(|(cells, &any)| cells.has_fractions = any);
        Ok(header.sheet(columns, titles))
    }

    fn cells(&self, row: &[Spot]) -> impl Iterator<Item = &str> {
        row.iter().map(|spot| self.texts.cell(spot.code as usize))
    }

    /// A title is as narrow wherever it stands, as in merged cells over the middle of the table.
    fn flush_left(&self, row: &[Spot]) -> StringRecord {
        self.cells(row).chain(std::iter::repeat("")).take(self.columns.len()).collect()
    }

    /// Puts the row into `record`, with a cell for every column in use, and gives its line.
    fn spread(&self, row: &[Spot], record: &mut StringRecord) -> u32 {
        record.clear();
        let mut spots = row.iter().peekable();
        for &column in self.columns.keys() {
            let spot = std::iter::from_fn(|| spots.next_if(|spot| spot.column == column)).last();
            record.push_field(spot.map_or("", |spot| self.texts.cell(spot.code as usize)));
        }
        row[0].line
    }
}
