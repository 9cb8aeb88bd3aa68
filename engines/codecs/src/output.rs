//! Gathers the lines that a script makes, and refuses any past the expected size.

use crate::{Source, Text};

/// The text so far. Its bounds must be those that a search for `\n` would find, or else equal bytes
/// could give other rows to the texts that rest on them. So a line without one has to be the last.
pub(crate) struct Output {
    bytes: Vec<u8>,
    bounds: Vec<u32>,
    size: usize,
}

impl Output {
    pub fn new(size: usize) -> Self {
        Self { bytes: Vec::with_capacity(size + 1), bounds: vec![0], size }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Option<()> {
        (self.bytes.len() + bytes.len() <= self.size).then(|| self.bytes.extend_from_slice(bytes))
    }

    fn push_lines(&mut self, lines: &[u8]) -> Option<()> {
        let last = *lines.last()?;
        self.push(lines).filter(|()| last == b'\n' || self.bytes.len() == self.size)
    }

    pub fn cell(&mut self, cell: &[u8], delimiter: u8) -> Option<()> {
        self.push(cell).map(|()| self.bytes.push(delimiter))
    }

    pub fn take_cell(&mut self, cells: &mut &[u8], delimiter: u8) -> Option<()> {
        self.cell(take_cell(cells)?, delimiter)
    }

    /// The ending takes the place of the last cell's delimiter.
    pub fn end_row(&mut self, crlf: bool) {
        self.bytes.pop();
        if crlf {
            self.bytes.push(b'\r');
        }
        self.bytes.push(b'\n');
        self.bounds.push(self.bytes.len() as u32);
    }

    pub fn take_line(&mut self, lines: &mut &[u8]) -> Option<()> {
        let length = memchr::memchr(b'\n', lines).map_or(lines.len(), |end| end + 1);
        self.end_line(lines.split_off(..length)?)
    }

    pub fn end_line(&mut self, end: &[u8]) -> Option<()> {
        self.push_lines(end).map(|()| self.bounds.push(self.bytes.len() as u32))
    }

    pub fn copy(&mut self, source: &Source, mut row: usize, mut count: usize) -> Option<()> {
        while count > 0 {
            let (text, line) = source.row(row);
            let lines = count.min(text.lines() - line);
            let bounds = &text.bounds()[line..=line + lines];
            let shift = (self.bytes.len() as u32).wrapping_sub(bounds[0]);
            self.push_lines(&text.bytes()[bounds[0] as usize..bounds[lines] as usize])?;
            self.bounds.extend(bounds[1..].iter().map(|bound| bound.wrapping_add(shift)));
            (row, count) = (row + lines, count - lines);
        }
        Some(())
    }

    pub fn finish(self) -> Option<Text> {
        (self.bytes.len() == self.size).then(|| Text::with_bounds(self.bytes, self.bounds))
    }
}

pub(crate) fn take_cell<'a>(cells: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = memchr::memchr(b'\n', cells)?;
    Some(&cells.split_off(..=end)?[..end])
}
