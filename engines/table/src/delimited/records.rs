//! The records of delimited text, each with the line it starts on.

use std::io::{Chain, Read};

use csv::StringRecord;
use graven_values::{Code, Error, OrFail, Result};

use crate::decode::line_ends;
use crate::limits;

/// A run of whole lines of a file.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub text: &'a str,
    pub first: u32,
    pub file: &'a str,
}

impl Lines<'_> {
    pub fn split_at(self, byte: usize) -> (Self, Self) {
        let (before, after) = self.text.split_at(byte);
        let first = self.first + line_ends(before);
        (Self { text: before, ..self }, Self { text: after, first, ..self })
    }
}

pub struct Records<'a> {
    lines: Lines<'a>,
    separator: u8,
    reader: csv::Reader<Chain<&'a [u8], &'static [u8]>>,
}

impl<'a> Records<'a> {
    pub fn new(lines: Lines<'a>, separator: u8) -> Self {
        // With a final line end, a quote that is never closed always leaves a line end in its cell.
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .terminator(csv::Terminator::Any(b'\n'))
            .has_headers(false)
            .flexible(true)
            .from_reader(lines.text.as_bytes().chain(&b"\n"[..]));
        Self { lines, separator, reader }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        (self.reader.position().byte() as usize).min(self.lines.text.len())
    }

    /// Reads the next record that is not an empty row, and gives its line.
    pub fn read(&mut self, record: &mut StringRecord) -> Result<Option<u32>> {
        loop {
            let (start, lines_before) = (self.offset(), self.reader.position().line() - 1);
            if !self.reader.read_record(record).or_fail(Code::InvalidInput, self.lines.file)? {
                return Ok(None);
            }
            let written = &self.lines.text[start..self.offset()];
            let blank_lines = written.bytes().take_while(|&byte| byte == b'\n').count();
            let line = self.lines.first + lines_before as u32 + blank_lines as u32;
            let lines_read = self.reader.position().line() - 1 - lines_before;
            if lines_read != blank_lines as u64 + 1 || self.offset() == self.lines.text.len() {
                self.check_quotes(record, written, line)?;
            }
            if written.len() > limits::CELL_BYTES {
                record.iter().try_for_each(|cell| limits::check_cell(cell, line, self.lines.file))?;
            }
            // `""` alone is how a table of one column writes a gap.
            if !record.as_slice().trim_start().is_empty() || written.trim() == "\"\"" {
                return Ok(Some(line));
            }
        }
    }

    /// The offset at which the last record starts, whether or not it is whole.
    pub fn last_start(mut self) -> usize {
        let (mut record, mut last, mut next) = (csv::ByteRecord::new(), 0, 0);
        while self.reader.read_byte_record(&mut record).unwrap_or_default() {
            (last, next) = (next, self.offset());
        }
        last
    }

    /// The reader accepts any quoting, so a stray quote would fold the rows after it into one cell.
    fn check_quotes(&self, record: &StringRecord, written: &str, line: u32) -> Result<()> {
        let mut rest = written;
        for cell in record.iter().filter(|cell| cell.contains('\n')) {
            let quoted = format!("\"{}\"", cell.trim_end_matches(' ').replace('"', "\"\""));
            let open = &quoted[..quoted.len() - 1];
            let after =
                rest.split_once(open).and_then(|(_, after)| after.trim_start_matches(' ').strip_prefix('"'));
            match after.map(|after| after.trim_start_matches(' ')) {
                Some(after)
                    if after.bytes().next().is_none_or(|next| [self.separator, b'\n'].contains(&next)) =>
                {
                    rest = after;
                }
                _ => {
                    let start = crate::spelling::shown(cell.lines().next().unwrap_or_default());
                    return Err(Error::invalid(format!(
                        "line {line} of {} opens a quote before {start} and does not close it",
                        self.lines.file
                    ))
                    .hint("close the quote, and write a quote inside a quoted cell as \"\""));
                }
            }
        }
        Ok(())
    }
}
