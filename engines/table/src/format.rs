//! Tells a file's format from its bytes, and hands it to that format's reader.

use graven_values::{Error, Result};

use crate::arrow::parquet;
use crate::cells::Cells;
use crate::threads::Threads;
use crate::{decode, delimited, json, limits, workbook};

const OTHER_FORMATS: [(&[u8], &str); 4] = [
    (b"\xd0\xcf\x11\xe0", "an xls workbook, or one with a password"),
    (b"ARROW1\0", "an Arrow file"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ", "compressed with xz"),
];
/// Enough of a file to tell its format.
pub const HEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Delimited,
    JsonLines,
    JsonArray,
    Parquet,
    Workbook,
}

/// What a format's reader hands over: the header and the cells, as written.
pub struct Sheet {
    pub names: Vec<String>,
    pub columns: Vec<Cells>,
    /// Whether 1.234 is a fraction unless the table shows otherwise.
    pub decimal_point_usual: bool,
    /// The titles and comments above the header.
    pub titles: Vec<String>,
}

impl Format {
    pub fn of(bytes: &[u8], name: &str) -> Result<Self> {
        if let Some((_, format)) = OTHER_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
            return Err(Error::invalid(format!("{name} is {format}, which is not read as a table"))
                .hint("save it as CSV, xlsx, Parquet or JSON Lines, plain or gzipped"));
        }
        let (head, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(HEAD_BYTES)]);
        let mut marks = head.chars().filter(|mark| !mark.is_ascii_whitespace());
        Ok(match (marks.next(), marks.next(), marks.next()) {
            _ if parquet::is_parquet(bytes) => Self::Parquet,
            _ if bytes.starts_with(b"PK\x03\x04") => Self::Workbook,
            (Some('{'), Some('"' | '\'' | '}'), _) => Self::JsonLines,
            (Some('['), Some('{' | '['), _) | (Some('['), Some(']'), None) => Self::JsonArray,
            _ => Self::Delimited,
        })
    }
}

impl Sheet {
    /// What is compressed may expand to `most` bytes. The threads suit the table's size.
    pub fn parse(bytes: &[u8], name: &str, most: usize) -> Result<(Self, Threads)> {
        let bytes = decode::gunzip(bytes, name, most)?;
        let threads = || Threads::for_bytes(bytes.len());
        let text = || decode::text(&bytes, name);
        match Format::of(&bytes, name)? {
            Format::Parquet => parquet::read(&bytes, name, most),
            Format::Workbook => Ok((workbook::read(&bytes, name, most)?, threads())),
            Format::JsonLines => Ok((json::read_lines(&text()?, name)?, threads())),
            Format::JsonArray => Ok((json::read_array(&text()?, name)?, threads())),
            Format::Delimited => {
                let threads = threads();
                Ok((delimited::read(&text()?, name, &threads)?, threads))
            }
        }
    }

    /// Those that can be read.
    pub fn all_in(bytes: &[u8], name: &str) -> Vec<Self> {
        let Ok(bytes) = decode::gunzip(bytes, name, limits::TEXT_BYTES) else { return Vec::new() };
        match Format::of(&bytes, name) {
            Ok(Format::Workbook) => workbook::read_all(&bytes, name).unwrap_or_default(),
            _ => Self::parse(&bytes, name, limits::TEXT_BYTES).into_iter().map(|(sheet, _)| sheet).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |cells| cells.codes.len())
    }
}

pub fn empty(name: &str) -> Error {
    Error::invalid(format!("{name} is empty")).hint("a table needs a header and rows")
}

pub fn no_rows(name: &str) -> Error {
    Error::invalid(format!("{name} has a header but no rows"))
        .hint("put the rows under the line that names the columns")
}
