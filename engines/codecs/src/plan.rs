//! Decides where each line of a new text comes from.

use std::sync::Arc;

use crate::cells::Cells;
use crate::index::LOOKAHEAD;
use crate::script::{Kind, Script, shared_ends};
use crate::{Index, Layout, Source, Text};

/// An old text is not worth naming, and decoding ever after, for fewer bytes than this.
const MIN_TAKEN_BYTES: usize = 512;

/// Rows are matched by their keys alone, so the caller must replay the result before it trusts it.
pub struct Plan<'a> {
    text: &'a Text,
    source: &'a Source,
    layout: Layout,
    /// For each line its kind and, if the kind has one, its old row.
    lines: Vec<(Kind, usize)>,
}

impl<'a> Plan<'a> {
    pub fn new(text: &'a Text, source: &'a Source, index: &Index) -> Self {
        let layout = index.layout.clone();
        let keys = layout.new_keys(text);
        let (mut new, mut old) = (Cells::new(layout.dialect.delimiter), Cells::new(layout.dialect.delimiter));
        let (mut expected, mut misses) = (None, 0usize);
        let mut lines = Vec::with_capacity(keys.len());
        for (line, key) in keys.iter().enumerate() {
            let (kind, row) = match index.find(&keys[line..], expected) {
                Some(row) => (if key & 1 == 0 { Kind::Same } else { Kind::Mapped }, row),
                None => {
                    let from = expected.filter(|_| misses < 2 * LOOKAHEAD);
                    let fits = layout.dialect.fits(new.split(text, line));
                    let patched =
                        from.filter(|_| fits).and_then(|row| similar(&layout, &new, &mut old, source, row));
                    (patched.map(|row| (Kind::Patched, row)))
                        .or_else(|| Some((Kind::Spliced, spliceable(new.line(), source, from?)?)))
                        .unwrap_or((if fits { Kind::New } else { Kind::Odd }, 0))
                }
            };
            (expected, misses) = if kind.has_row() { (Some(row + 1), 0) } else { (expected, misses + 1) };
            lines.push((kind, row));
        }
        Self { text, source, layout, lines }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The share of lines that have an old row with the same key.
    pub fn matched(&self) -> f64 {
        let matched = self.lines.iter().filter(|(kind, _)| matches!(kind, Kind::Same | Kind::Mapped));
        matched.count() as f64 / self.lines.len() as f64
    }

    /// The share of lines whose old row comes soon after that of the line before. Chance does not do that.
    pub fn in_order(&self) -> f64 {
        let follows = |pair: &&[(Kind, usize)]| {
            pair[0].0.has_row()
                && pair[1].0.has_row()
                && pair[1].1.wrapping_sub(pair[0].1 + 1) < 4 * LOOKAHEAD
        };
        self.lines.windows(2).filter(follows).count() as f64 / self.lines.len() as f64
    }

    /// Whether the layout is more than these lines need, since most are just as they were.
    pub fn is_needless(&self) -> bool {
        let is_same = |line: &usize| {
            let (kind, row) = self.lines[*line];
            kind == Kind::Mapped && {
                let (old, old_line) = self.source.row(row);
                old.line(old_line) == self.text.line(*line)
            }
        };
        self.text.sample(16).filter(is_same).count() > 8
    }

    /// Where the longest run of old rows ends: in the new text, in which old text, and where in that.
    pub fn landmark(&self) -> Option<(usize, usize, usize)> {
        let mut end = 0;
        let runs = self.lines.chunk_by(|first, second| first.1 + 1 == second.1).map(|run| {
            end += run.len();
            (run.len(), end - 1)
        });
        let (_, line) = runs.filter(|(length, _)| *length > 1).max()?;
        let (text, old_line) = self.source.locate(self.lines[line].1);
        Some((self.text.range(line).end, text, self.source.texts()[text].range(old_line).end))
    }

    /// The script, and which of the source's texts replaying it needs: all, if it is more than `few`.
    pub fn write(&self, few: usize) -> (Vec<u8>, Vec<usize>) {
        let texts = self.source.texts();
        let mut taken = vec![0; texts.len()];
        for (line, (_, row)) in self.lines.iter().enumerate().filter(|(_, (kind, _))| kind.has_row()) {
            taken[self.source.locate(*row).0] += self.text.range(line).len();
        }
        let mut used: Vec<_> = (0..texts.len()).filter(|text| taken[*text] >= MIN_TAKEN_BYTES).collect();
        if used.len() > few {
            used = (0..texts.len()).collect();
        }
        let kept = Source::new(used.iter().map(|text| Arc::clone(&texts[*text])).collect());
        let mut script = Script::new(&self.layout, self.text, &kept);
        for (line, &(kind, row)) in self.lines.iter().enumerate() {
            if !kind.has_row() || used.len() == texts.len() {
                script.push(line, kind, row);
                continue;
            }
            let (text, old_line) = self.source.locate(row);
            match used.binary_search(&text) {
                Ok(text) => script.push(line, kind, kept.first_row(text) + old_line),
                Err(_) => script.push(line, Kind::Odd, 0),
            }
        }
        (script.finish(), used)
    }
}

/// The row, from `expected` on, that has the most cells of `new`, if that is at least half of them.
fn similar<'a>(
    layout: &Layout,
    new: &Cells,
    old: &mut Cells<'a>,
    source: &'a Source,
    expected: usize,
) -> Option<usize> {
    let kept = || layout.columns.iter().enumerate().filter_map(|(column, old)| Some((column, (*old)?)));
    let (count, mut best) = (kept().count(), (0, expected));
    for row in expected..source.rows().min(expected + LOOKAHEAD) {
        let (text, line) = source.row(row);
        if old.split(text, line).width() == layout.old_width {
            let equal = kept().filter(|(column, from)| new.get(*column) == old.get(*from)).count();
            best = std::cmp::max_by_key((equal, row), best, |(equal, _)| *equal);
            if equal + 1 >= count {
                break;
            }
        }
    }
    (best.0 > 0 && best.0 * 2 >= count).then_some(best.1)
}

/// The first row, from `expected` on, whose start and end make up more than half of `new`.
fn spliceable(new: &[u8], source: &Source, expected: usize) -> Option<usize> {
    (expected..source.rows().min(expected + LOOKAHEAD)).find(|row| {
        let (text, line) = source.row(*row);
        let (before, after) = shared_ends(new, text.line(line));
        after > 0 && new.ends_with(b"\n") && before + after > (new.len() / 2).max(8)
    })
}
