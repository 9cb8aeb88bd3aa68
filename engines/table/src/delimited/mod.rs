//! CSV and its kin: cells set apart by commas, semicolons, tabs or pipes.

mod layout;
mod records;
mod rows;

pub use self::layout::{SAMPLE_ROWS, titles_among};
pub use self::rows::Header;

use graven_values::Result;

use self::records::{Lines, Records};
use crate::cells::Cells;
use crate::format::Sheet;
use crate::limits;
use crate::stream::Texts;
use crate::threads::Threads;

const PARTS: usize = 16;
const PART_BYTES: usize = 1 << 20;

pub fn read(text: &str, file: &str, threads: &Threads) -> Result<Sheet> {
    let layout = layout::find(Lines { text, first: 1, file })?;
    Ok(layout.header.sheet(read_body(layout.body, &layout.header, threads)?, layout.titles))
}

/// The rows in sheets of about `size` bytes.
pub fn stream(mut texts: Texts, size: usize) -> Result<impl Iterator<Item = Result<Sheet>> + Send> {
    texts.fill_head()?;
    let layout = layout::find(lines_of(&texts, texts.held().len()))?;
    let (header, above) = (layout.header, texts.held().len() - layout.body.text.len());
    texts.consume(above)?;
    Ok(std::iter::from_fn(move || next_sheet(&mut texts, &header, size).transpose()))
}

fn lines_of(texts: &Texts, end: usize) -> Lines<'_> {
    Lines { text: &texts.held()[..end], first: texts.line(), file: texts.name() }
}

fn next_sheet(texts: &mut Texts, header: &Header, mut size: usize) -> Result<Option<Sheet>> {
    loop {
        let Some(mut end) = texts.lines_up_to(size)? else { return Ok(None) };
        let threads = Threads::for_bytes(end);
        let mut columns = read_body(lines_of(texts, end), header, &threads);
        if columns.is_err() && !texts.ends_at(end) && size < limits::ROW_BYTES {
            // The last record may be cut inside a quoted cell, so it waits for the lines that follow.
            end = Records::new(lines_of(texts, end), header.separator).last_start();
            if end == 0 {
                size *= 2;
                continue;
            }
            columns = read_body(lines_of(texts, end), header, &threads);
        }
        let sheet = header.sheet(columns?, Vec::new());
        texts.consume(end)?;
        return Ok(Some(sheet));
    }
}

fn read_body(body: Lines, header: &Header, threads: &Threads) -> Result<Vec<Cells>> {
    let read = |lines: Lines| {
        let mut records = Records::new(lines, header.separator);
        let mut columns = header.gather(lines.file, |record| records.read(record))?;
        if lines.first != body.first {
            columns.iter_mut().for_each(Cells::drop_index);
        }
        Ok(columns)
    };
    // A cut inside a quoted cell leaves that quote open, so the part before it fails. Reading in one
    // piece then gives the table, or the true fault.
    let cuts = cut(body);
    let whole = cuts.len() == 1;
    match threads.map(cuts, read).into_iter().collect::<Result<Vec<_>>>() {
        Err(_) if !whole => read(body),
        parts => Ok(join(parts?, header.width(), threads)),
    }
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
