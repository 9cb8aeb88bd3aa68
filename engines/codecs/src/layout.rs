//! Which old column each new one continues, and the key by which that lets two rows be matched.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::cells::Cells;
use crate::{Dialect, Text};

#[derive(Clone, PartialEq)]
pub struct Layout {
    pub(crate) dialect: Dialect,
    /// For each new column, the old one that it mostly equals.
    pub(crate) columns: Vec<Option<usize>>,
    pub(crate) old_width: usize,
    /// Rows are expected to be as they were, byte for byte.
    pub(crate) whole: bool,
}

/// New columns that lie side by side, and either did so before or are all without an old column.
pub(crate) struct Span {
    pub new: Range<usize>,
    pub old: Option<Range<usize>>,
}

pub(crate) fn spans(columns: &[Option<usize>]) -> Vec<Span> {
    let mut start = 0;
    let runs = columns.chunk_by(|first, second| first.map(|column| column + 1) == *second);
    runs.map(|run| {
        start += run.len();
        Span { new: start - run.len()..start, old: run[0].map(|first| first..first + run.len()) }
    })
    .collect()
}

impl Layout {
    pub fn unchanged(dialect: Dialect) -> Self {
        Self {
            dialect,
            columns: (0..dialect.width).map(Some).collect(),
            old_width: dialect.width,
            whole: true,
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The keys of an old text's lines.
    pub fn old_keys(&self, text: &Text) -> Vec<u64> {
        let kept: Vec<_> = spans(&self.columns).into_iter().filter_map(|span| span.old).collect();
        self.keys(text, &kept, |cells| cells.width() == self.old_width)
    }

    pub(crate) fn new_keys(&self, text: &Text) -> Vec<u64> {
        let kept: Vec<_> =
            spans(&self.columns).into_iter().filter_map(|span| span.old.and(Some(span.new))).collect();
        self.keys(text, &kept, |cells| self.dialect.fits(cells))
    }

    /// A key is even if it is the hash of a whole line, and odd if it is that of the kept cells.
    fn keys(&self, text: &Text, kept: &[Range<usize>], fits: impl Fn(&Cells) -> bool) -> Vec<u64> {
        let mut cells = Cells::new(self.dialect.delimiter);
        let key = |line| match !self.whole && fits(cells.split(text, line)) {
            true => kept.iter().fold(0, |key, span| hash(key, cells.span(span.clone()))) | 1,
            false => hash(0, text.line(line)) & !1,
        };
        (0..text.lines()).map(key).collect()
    }
}

pub(crate) fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    hasher.write(bytes);
    hasher.write_usize(bytes.len());
    hasher.finish()
}
