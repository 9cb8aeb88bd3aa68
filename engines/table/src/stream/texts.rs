//! A stream's text, held a few MB of whole lines at a time.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use flate2::read::MultiGzDecoder;
use graven_values::{Error, Result};

use super::input::{Input, Stored, readable};
use crate::decode::{self, Clues, SAVE_AS_UTF8, line_ends};
use crate::limits;

const RUN_BYTES: usize = 1 << 20;
/// The layout is found from no more than this.
const HEAD_BYTES: usize = 4 << 20;
const HEAD_LINES: u32 = 16;

pub struct Texts {
    runs: Runs,
    stored: Option<Stored>,
    /// None while all has been ASCII.
    encoding: Option<&'static Encoding>,
    /// Some while later lines may still change the guess.
    clues: Option<Clues>,
    held: String,
    /// The numbers of the first line that is held, and of the first that is not.
    line: u32,
    next_line: u32,
}

impl Texts {
    pub(super) fn new(input: Input) -> Self {
        let stored = input.stored.clone();
        Self {
            runs: Runs::new(input),
            stored,
            encoding: None,
            clues: None,
            held: String::new(),
            line: 1,
            next_line: 1,
        }
    }

    pub fn name(&self) -> &str {
        &self.runs.name
    }

    pub fn held(&self) -> &str {
        &self.held
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    /// Whether the file ends at this offset of what is held.
    pub fn ends_at(&self, end: usize) -> bool {
        self.runs.is_over && end == self.held.len()
    }

    pub fn fill_head(&mut self) -> Result<()> {
        self.fill(HEAD_BYTES)?;
        while !self.runs.is_over && self.next_line < HEAD_LINES && self.held.len() < limits::ROW_BYTES {
            self.fill(self.held.len() + 1)?;
        }
        Ok(())
    }

    /// The offset of the first line end past `size` bytes, or of the file's end. None once all is consumed.
    pub fn lines_up_to(&mut self, size: usize) -> Result<Option<usize>> {
        self.fill(size + 1)?;
        let past = self.held.bytes().skip(size).position(|byte| byte == b'\n');
        Ok(Some(past.map_or(self.held.len(), |past| size + past + 1)).filter(|&end| end > 0))
    }

    pub fn consume(&mut self, bytes: usize) -> Result<()> {
        self.line = limits::line_after(self.line, line_ends(&self.held[..bytes]) as usize, self.name())?;
        self.held.drain(..bytes);
        Ok(())
    }

    fn fill(&mut self, bytes: usize) -> Result<()> {
        while self.held.len() < bytes && !self.runs.is_over {
            let run = self.runs.next()?;
            let encoding = self.encoding_for(&run)?;
            let text = decode::lines(&run, encoding, self.next_line, self.name())?;
            self.next_line += line_ends(&text);
            self.held.push_str(&text);
        }
        Ok(())
    }

    fn encoding_for(&mut self, run: &[u8]) -> Result<&'static Encoding> {
        let encoding = match (self.runs.marked.or(self.encoding), self.clues.take()) {
            (Some(taken), Some(clues)) => self.guess_again(taken, clues, run)?,
            (Some(known), None) => known,
            (None, _) if run.is_ascii() => return Ok(UTF_8),
            (None, _) if decode::is_utf8(run) => UTF_8,
            (None, _) => self.guess(run)?,
        };
        self.encoding = Some(encoding);
        Ok(encoding)
    }

    /// From the lines that the whole file would be judged by, or else from those that come soon.
    fn guess(&mut self, run: &[u8]) -> Result<&'static Encoding> {
        let mut clues = Clues::default();
        let Some(file) = &self.stored else {
            clues.add(run);
            return Ok(self.clues.insert(clues).guess());
        };
        let mut runs = Runs::new(file.input(self.name())?);
        while !runs.is_over && !clues.suffice() {
            clues.add(&runs.next()?);
        }
        Ok(clues.guess())
    }

    fn guess_again(
        &mut self,
        taken: &'static Encoding,
        mut clues: Clues,
        run: &[u8],
    ) -> Result<&'static Encoding> {
        let above = clues.bytes.len();
        clues.add(run);
        let better = if clues.bytes.len() > above { clues.guess() } else { taken };
        let read = |encoding: &'static Encoding| encoding.decode_without_bom_handling(&clues.bytes[..above]);
        if better != taken && read(better) != read(taken) {
            let (file, line, taken, better) = (self.name(), self.next_line, taken.name(), better.name());
            return Err(Error::invalid(format!(
                "{file} was read as {taken}, but from line {line} on it looks like {better}"
            ))
            .hint(SAVE_AS_UTF8));
        }
        self.clues = Some(clues).filter(|clues| !clues.suffice());
        Ok(better)
    }
}

/// The plain bytes in runs of whole lines, so that no character and no CRLF is cut in two.
struct Runs {
    name: String,
    reader: Box<dyn Read + Send>,
    is_gzip: bool,
    /// What a byte-order mark says.
    marked: Option<&'static Encoding>,
    rest: Vec<u8>,
    has_begun: bool,
    is_over: bool,
}

impl Runs {
    fn new(Input { name, is_gzip, reader, .. }: Input) -> Self {
        let reader = if is_gzip { Box::new(MultiGzDecoder::new(reader)) } else { reader };
        Self { name, reader, is_gzip, marked: None, rest: Vec::new(), has_begun: false, is_over: false }
    }

    fn next(&mut self) -> Result<Vec<u8>> {
        let mut run = std::mem::take(&mut self.rest);
        while run.len() <= limits::ROW_BYTES {
            self.read_more(&mut run)?;
            if let Some(end) = if self.is_over { Some(run.len()) } else { self.last_line_end(&run) } {
                self.rest = run.split_off(end);
                return Ok(run);
            }
        }
        Err(Error::invalid(format!(
            "{} has a line past the limit of {} MiB",
            self.name,
            limits::ROW_BYTES >> 20
        ))
        .hint("put each row on a line of its own"))
    }

    fn read_more(&mut self, run: &mut Vec<u8>) -> Result<()> {
        let wanted = run.len().max(RUN_BYTES);
        run.reserve(wanted);
        let count = match self.reader.by_ref().take(wanted as u64).read_to_end(run) {
            Err(cause) if self.is_gzip => return Err(decode::damaged_gzip(&self.name, &cause)),
            read => readable(read, &self.name)?,
        };
        self.is_over = count < wanted;
        if !std::mem::replace(&mut self.has_begun, true)
            && let Some((encoding, mark)) = Encoding::for_bom(run)
        {
            self.marked = Some(encoding);
            run.drain(..mark);
        }
        Ok(())
    }

    fn last_line_end(&self, run: &[u8]) -> Option<usize> {
        let ends: [&[u8]; 2] = match self.marked {
            Some(encoding) if encoding == UTF_16LE => [b"\n\0", b"\r\0"],
            Some(encoding) if encoding == UTF_16BE => [b"\0\n", b"\0\r"],
            _ => [b"\n", b"\r"],
        };
        let unit = ends[0].len();
        let mut units = run.chunks_exact(unit);
        // A carriage return that comes last may be followed by a line feed.
        let last = units.len().checked_sub(1)?;
        let at = if units.next_back()? == ends[0] {
            last
        } else {
            units.rposition(|unit| ends.contains(&unit))?
        };
        Some((at + 1) * unit)
    }
}
