//! Bytes seen as lines. Any bytes can be: a line ends after each `\n`, and at the end.

use std::hint::black_box;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

/// Less than 4 GiB of bytes, whose lines are found when they are first needed.
pub struct Text {
    bytes: Bytes,
    /// Where each line starts, and then where the last ends.
    bounds: OnceLock<Vec<u32>>,
    has_quotes: OnceLock<bool>,
}

impl Text {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, bounds: OnceLock::new(), has_quotes: OnceLock::new() }
    }

    pub(crate) fn with_bounds(bytes: Vec<u8>, bounds: Vec<u32>) -> Self {
        Self { bounds: bounds.into(), ..Self::new(bytes.into()) }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn lines(&self) -> usize {
        self.bounds().len() - 1
    }

    pub(crate) fn bounds(&self) -> &[u32] {
        self.bounds.get_or_init(|| {
            let mut bounds = vec![0];
            bounds.extend(memchr::memchr_iter(b'\n', &self.bytes).map(|place| place as u32 + 1));
            bounds.extend(self.bytes.last().filter(|last| **last != b'\n').map(|_| self.bytes.len() as u32));
            bounds
        })
    }

    pub(crate) fn has_quotes(&self) -> bool {
        *self.has_quotes.get_or_init(|| memchr::memchr(b'"', &self.bytes).is_some())
    }

    pub(crate) fn range(&self, line: usize) -> Range<usize> {
        let bounds = self.bounds();
        bounds[line] as usize..bounds[line + 1] as usize
    }

    pub(crate) fn line(&self, line: usize) -> &[u8] {
        &self.bytes[self.range(line)]
    }

    /// Up to `count` lines, spread evenly.
    pub(crate) fn sample(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let (lines, count) = (self.lines(), count.min(self.lines()));
        (0..count).map(move |number| (2 * number + 1) * lines / (2 * count))
    }
}

/// The texts that a new one may take rows from. A row is a line, numbered through all of them.
pub struct Source {
    texts: Vec<Arc<Text>>,
    /// The first row of each text, and then the number of rows.
    firsts: Vec<usize>,
}

impl Source {
    pub fn new(texts: Vec<Arc<Text>>) -> Self {
        let mut firsts = vec![0];
        texts.iter().for_each(|text| firsts.push(firsts[firsts.len() - 1] + text.lines()));
        Self { texts, firsts }
    }

    pub fn texts(&self) -> &[Arc<Text>] {
        &self.texts
    }

    pub fn rows(&self) -> usize {
        self.firsts[self.texts.len()]
    }

    /// Which text a row is in, and which of its lines it is.
    pub(crate) fn locate(&self, row: usize) -> (usize, usize) {
        let text = self.firsts.partition_point(|first| *first <= row) - 1;
        (text, row - self.firsts[text])
    }

    pub(crate) fn row(&self, row: usize) -> (&Text, usize) {
        let (text, line) = self.locate(row);
        (&self.texts[text], line)
    }

    /// Touches these rows in tight loops, where the waits for memory overlap. Shuffled rows would
    /// otherwise miss the processor's cache one after another.
    pub(crate) fn prefetch(&self, rows: impl Iterator<Item = usize>) {
        let places: Vec<_> = rows.map(|row| self.row(row)).collect();
        let lines: Vec<_> = places.iter().map(|(text, line)| text.line(*line)).collect();
        black_box(
            lines.iter().fold(0, |sum, line| sum ^ line[0] ^ line[line.len() / 2] ^ line[line.len() - 1]),
        );
    }

    pub(crate) fn first_row(&self, text: usize) -> usize {
        self.firsts[text]
    }
}
