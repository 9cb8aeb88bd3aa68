//! xlsx workbooks. A sheet is read by the rules of its CSV file, with values in place of their display.

mod filled;
mod value;

use std::fmt::Display;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use graven_values::{Error, Result};
use zip::ZipArchive;

use self::filled::Filled;
use crate::format::{Sheet, empty};
use crate::limits;

struct Workbook<'a> {
    xlsx: Xlsx<Cursor<&'a [u8]>>,
    file: &'a str,
    /// How many more bytes of text the cells may hold. A string is stored once, however many hold it.
    room: usize,
}

/// The one visible sheet that has cells.
pub fn read(bytes: &[u8], file: &str, most: usize) -> Result<Sheet> {
    let mut workbook = Workbook::open(bytes, file, most)?;
    let mut found: Option<(String, Filled)> = None;
    for name in workbook.sheets(|visible| visible == SheetVisible::Visible) {
        match (workbook.cells(&name)?, &found) {
            (cells, _) if cells.is_empty() => {}
            (cells, None) => found = Some((name, cells)),
            (_, Some((first, _))) => {
                return Err(Error::invalid(format!(
                    "{file} has more than one sheet with cells: {first:?} and {name:?}"
                ))
                .hint("hide or delete all sheets but the table's, or save that one as a file of its own"));
            }
        }
    }
    found.ok_or_else(|| empty(file))?.1.sheet(file)
}

/// Every sheet that reads as a table.
pub fn read_all(bytes: &[u8], file: &str) -> Result<Vec<Sheet>> {
    let mut workbook = Workbook::open(bytes, file, limits::TEXT_BYTES)?;
    let names = workbook.sheets(|_| true);
    Ok(names.iter().filter_map(|name| workbook.cells(name).ok()?.sheet(file).ok()).collect())
}

impl<'a> Workbook<'a> {
    fn open(bytes: &'a [u8], file: &'a str, most: usize) -> Result<Self> {
        let room = limits::expanded(bytes.len(), most);
        check_expansion(bytes, file, room)?;
        Ok(Self {
            xlsx: Xlsx::new(Cursor::new(bytes)).map_err(|cause| unreadable(file, &cause))?,
            file,
            room,
        })
    }

    fn sheets(&self, wanted: fn(SheetVisible) -> bool) -> Vec<String> {
        let sheets = self.xlsx.sheets_metadata().iter();
        let sheets = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && wanted(sheet.visible));
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    fn cells(&mut self, sheet: &str) -> Result<Filled> {
        let file = self.file;
        let mut reader = self.xlsx.worksheet_cells_reader(sheet).map_err(|cause| unreadable(file, &cause))?;
        let mut filled = Filled::default();
        while let Some(cell) =
            reader.next_cell_with_formula_metadata().map_err(|cause| unreadable(file, &cause))?
        {
            let (line, column) = (cell.pos.0.saturating_add(1), cell.pos.1);
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                return Err(Error::invalid(format!(
                    "line {line} of {file} has a formula whose result was not saved"
                ))
                .hint("open the workbook in a spreadsheet and save it again"));
            }
            let text = value::text(&cell.value);
            limits::check_cell(&text, line, file)?;
            self.room = self.room.checked_sub(text.len()).ok_or_else(|| too_large(file))?;
            if !text.trim().is_empty() {
                filled.push(
                    line,
                    column,
                    &text,
                    matches!(cell.value, DataRef::Float(value) if value.fract() != 0.0),
                );
            }
        }
        Ok(filled)
    }
}

/// The sizes that an archive states refuse most bombs at once. They may be false, so it is unpacked too.
fn check_expansion(bytes: &[u8], file: &str, most: usize) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| unreadable(file, &cause))?;
    if archive.decompressed_size().is_some_and(|stated| stated > most as u128) {
        return Err(too_large(file));
    }
    let mut room = most as u64;
    for at in 0..archive.len() {
        let part = archive.by_index(at).map_err(|cause| unreadable(file, &cause))?;
        let size =
            io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(|cause| unreadable(file, &cause))?;
        room = room.checked_sub(size).ok_or_else(|| too_large(file))?;
    }
    Ok(())
}

fn too_large(file: &str) -> Error {
    Error::invalid(format!("{file} expands past the limit for a workbook of its size"))
        .hint("save the sheet as CSV")
}

fn unreadable(file: &str, cause: &dyn Display) -> Error {
    Error::invalid(format!("{file} is a zip archive that cannot be read as an xlsx workbook: {cause}"))
        .hint("unpack an archive first, and save an ods or xlsb workbook as xlsx or CSV")
}
