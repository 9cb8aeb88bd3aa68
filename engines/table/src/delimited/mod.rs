//! CSV and its kin: cells set apart by commas, semicolons, tabs or pipes.

mod layout;
mod records;

use csv::StringRecord;
use graven_values::{Error, Result};

use self::layout::{Layout, reach};
use self::records::{Lines, Records};
use crate::cells::Cells;
use crate::limits;
use crate::spelling::{number, shown};
use crate::table::Sheet;
use crate::threads::Threads;

const PARTS: usize = 16;
const PART_BYTES: usize = 1 << 20;

pub fn read(text: &str, file: &str, threads: &Threads) -> Result<Sheet> {
    let layout = layout::find(Lines { text, first: 1, file })?;
    let width = layout.header.len();
    if width > limits::COLUMNS {
        return Err(Error::invalid(format!(
            "{file} has {width} columns, past the limit of {}",
            limits::COLUMNS
        ))
        .hint("keep only the columns that you need"));
    }
    // A cut inside a quoted cell leaves that quote open, so the part before it fails. Reading in one
    // piece then gives the table, or the true fault.
    let cuts = cut(layout.body);
    let whole = cuts.len() == 1;
    let parts = threads.map(cuts, |part| read_rows(part, &layout)).into_iter().collect::<Result<Vec<_>>>();
    let columns = match parts {
        Err(_) if !whole => read_rows(layout.body, &layout)?,
        parts => join(parts?, width, threads),
    };
    let names = layout.header.iter().map(str::to_owned).collect();
    Ok(Sheet { names, columns, decimal_point_usual: layout.separator != b';', titles: layout.titles })
}

/// The cuts depend on the text alone, so that every machine builds the same dictionaries.
fn cut(mut rest: Lines) -> Vec<Lines> {
    let size = (rest.text.len() / PARTS).max(PART_BYTES);
    let mut parts = Vec::new();
    while let Some(end) = rest.text.bytes().skip(size).position(|byte| byte == b'\n') {
        let (part, after) = rest.split_at(size + end + 1);
        parts.push(part);
        rest = after;
    }
    parts.push(rest);
    parts
}

fn join(parts: Vec<Vec<Cells>>, width: usize, threads: &Threads) -> Vec<Cells> {
    let mut columns: Vec<Vec<Cells>> = (0..width).map(|_| Vec::new()).collect();
    for part in parts {
        columns.iter_mut().zip(part).for_each(|(column, cells)| column.push(cells));
    }
    threads.map(columns, |parts| {
        let joined = parts.into_iter().reduce(|mut column, later| {
            column.append(&later);
            column
        });
        joined.unwrap_or_default()
    })
}

fn read_rows(lines: Lines, layout: &Layout) -> Result<Vec<Cells>> {
    let header = &layout.header;
    let (width, named) = (header.len(), reach(header));
    // Rows may leave out unnamed last columns, but not so many that filling them in swamps memory.
    let fewest = named.max(width / 16);
    let may_repeat = named > 1 && header.iter().any(|name| !name.is_empty() && number::plain(name).is_none());
    let mut columns: Vec<Cells> = (0..width).map(|_| Cells::default()).collect();
    let mut records = Records::new(lines, layout.separator);
    let mut record = StringRecord::new();
    while let Some(line) = records.read(&mut record)? {
        if record.len() != width && (record.len() < fewest || reach(&record) > width) {
            return Err(ragged(&record, line, layout));
        }
        if may_repeat && record.as_slice() == header.as_slice() && record == *header {
            return Err(Error::invalid(format!("line {line} of {} repeats the header", lines.file))
                .hint("keep only the first header when you join files"));
        }
        columns.iter_mut().zip(&record).for_each(|(column, cell)| column.push(cell, line));
        columns.iter_mut().skip(record.len()).for_each(|column| column.push("", line));
    }
    if lines.first != layout.body.first {
        columns.iter_mut().for_each(Cells::drop_index);
    }
    Ok(columns)
}

fn ragged(record: &StringRecord, line: u32, layout: &Layout) -> Error {
    let (found, width, separator) = (record.len(), layout.header.len(), char::from(layout.separator));
    let row = shown(&record.iter().collect::<Vec<_>>().join(&separator.to_string()));
    let cells = if found == 1 { "cell" } else { "cells" };
    let message =
        format!("line {line} of {} has {found} {cells}, but the header has {width}: {row}", layout.body.file);
    Error::invalid(message).hint(if found > width {
        format!("put quotes right around a cell that holds {separator:?}, and name every column")
    } else {
        format!(
            "give each row all its cells, with {separator:?} between them even if empty, or remove the line"
        )
    })
}
