//! Splits a line into cells. Nothing is unquoted or trimmed, so joining them gives the line back.

use std::ops::Range;

use crate::Text;

/// The most cells in a row that is stored by column.
pub(crate) const MAX_WIDTH: usize = 4096;

/// What most lines of a text look like. Text that is no table is a table of one column.
#[derive(Clone, Copy, PartialEq)]
pub struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) crlf: bool,
    pub(crate) width: usize,
}

impl Dialect {
    /// `None` for what is not text, or has too few lines to gain from being taken as rows.
    pub fn of(text: &Text) -> Option<Self> {
        if text.bytes().iter().take(4096).any(|byte| *byte == 0) || text.lines() < 16 {
            return None;
        }
        let lines: Vec<_> = text.sample(16).collect();
        let crlf = lines.iter().filter(|line| text.line(**line).ends_with(b"\r\n")).count() > lines.len() / 2;
        let tables = b" |,;\t".iter().filter_map(|&delimiter| {
            let mut cells = Cells::new(delimiter);
            let widths: Vec<_> = lines.iter().map(|line| cells.split(text, *line).width()).collect();
            let (width, votes) = commonest(&widths)?;
            let dialect = Self { delimiter, crlf, width };
            (2..=MAX_WIDTH).contains(&width).then_some(((votes, delimiter != b' ', width), dialect))
        });
        let best = tables.max_by_key(|(rank, _)| *rank).map(|(_, dialect)| dialect);
        Some(best.unwrap_or(Self { delimiter: b',', crlf, width: 1 }))
    }

    /// Whether joining these cells in this dialect gives their line.
    pub(crate) fn fits(&self, cells: &Cells) -> bool {
        cells.width() == self.width && cells.ending == 1 + usize::from(self.crlf)
    }
}

/// The value that occurs most, and how often.
pub(crate) fn commonest(values: &[usize]) -> Option<(usize, usize)> {
    let votes = |value: &usize| (*value, values.iter().filter(|other| *other == value).count());
    values.iter().map(votes).max_by_key(|(_, votes)| *votes)
}

/// The cells of one line at a time.
pub(crate) struct Cells<'a> {
    delimiter: u8,
    line: &'a [u8],
    /// The length of the line's `\n` or `\r\n`, which is in no cell.
    ending: usize,
    /// Where each cell starts, and then where another would.
    starts: Vec<u32>,
}

impl<'a> Cells<'a> {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, line: &[], ending: 0, starts: Vec::new() }
    }

    /// Splits at delimiters outside double quotes, 64 bytes at a time (Langdale and Lemire, 2019).
    /// Quotes never carry over from the line before, so a line splits alike wherever it stands.
    pub fn split(&mut self, text: &'a Text, line: usize) -> &Self {
        let range = text.range(line);
        let rest = &text.bytes()[range.start..];
        self.line = &rest[..range.len()];
        self.ending = match self.line {
            [.., b'\r', b'\n'] => 2,
            [.., b'\n'] => 1,
            _ => 0,
        };
        let length = self.line.len() - self.ending;
        self.starts.clear();
        self.starts.push(0);
        let (has_quotes, mut quoted, mut padded) = (text.has_quotes(), 0u64, [0; 64]);
        for offset in (0..length).step_by(64) {
            let chunk = rest[offset..].first_chunk().unwrap_or_else(|| {
                padded[..rest.len() - offset].copy_from_slice(&rest[offset..]);
                &padded
            });
            let mut found =
                places(chunk, self.delimiter) & (u64::MAX >> (offset + 64).saturating_sub(length));
            if has_quotes {
                let toggle = |bits: u64, by: &u32| bits ^ (bits << by);
                let inside = [1, 2, 4, 8, 16, 32].iter().fold(places(chunk, b'"'), toggle) ^ quoted;
                (found, quoted) = (found & !inside, (inside >> 63).wrapping_neg());
            }
            self.starts.extend((0..found.count_ones()).map(|_| {
                let place = found.trailing_zeros();
                found &= found.wrapping_sub(1);
                offset as u32 + place + 1
            }));
        }
        self.starts.push(length as u32 + 1);
        self
    }

    pub fn line(&self) -> &'a [u8] {
        self.line
    }

    pub fn width(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, column: usize) -> &'a [u8] {
        self.span(column..column + 1)
    }

    /// Neighbouring cells, with the delimiters between them.
    pub fn span(&self, columns: Range<usize>) -> &'a [u8] {
        &self.line[self.starts[columns.start] as usize..self.starts[columns.end] as usize - 1]
    }
}

/// A bit for each byte that is `wanted`, in a form that the compiler vectorises.
#[inline(always)]
fn places(chunk: &[u8; 64], wanted: u8) -> u64 {
    let flags: [u8; 64] = std::array::from_fn(|place| u8::from(chunk[place] == wanted));
    let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |bits, (place, word)| bits | gather(word) << (8 * place))
}
