//! Cutting one stream into lines, in bounded memory.

use memchr::memchr2;

/// Of a longer line the end is kept: a progress bar of dots may yet end in a report.
const LINE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Whole(&'a [u8]),
    /// A part that is dropped.
    Overlong(&'a [u8]),
}

/// A line ends at `\n` or `\r`.
#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(Line)) {
        while let Some(end) = memchr2(b'\n', b'\r', bytes) {
            self.unfinished.extend(&bytes[..end]);
            self.close(&mut each);
            bytes = &bytes[end + 1..];
        }
        self.unfinished.extend(bytes);
        if self.unfinished.len() > 2 * LINE_BYTES {
            let dropped = self.unfinished.len() - LINE_BYTES;
            // A prefix may lie across the cut.
            each(Line::Overlong(&self.unfinished[..dropped + super::PREFIX.len() + super::QUOTED_CHARS]));
            self.unfinished.drain(..dropped);
        }
    }

    /// Ends the line that lacks its newline.
    pub fn close(&mut self, mut each: impl FnMut(Line)) {
        each(Line::Whole(&self.unfinished));
        self.unfinished.clear();
    }
}
