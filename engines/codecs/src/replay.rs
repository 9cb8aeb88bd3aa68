//! Turns a script back into its text. Nothing in a script is trusted.

use std::ops::Range;

use crate::cells::{Cells, MAX_WIDTH};
use crate::layout::{Span, spans};
use crate::output::{Output, take_cell};
use crate::script::{Kind, Preface};
use crate::{Source, Text, decompress};

/// How many runs have their first rows fetched from memory together.
const RUNS_AT_ONCE: usize = 64;

/// The text of `size` bytes that `script` makes of `source`.
pub fn replay(script: &[u8], source: &Source, size: usize) -> Option<Text> {
    let (length, frames) = script.split_first_chunk()?;
    let length = u32::from_le_bytes(*length) as usize;
    let plain = decompress(frames, Some(length).filter(|length| *length <= 4 * size + 16 * MAX_WIDTH)?)?;
    let (preface, mut rest) = postcard::take_from_bytes::<Preface>(&plain).ok()?;
    let width = preface.columns.len();
    if !(1..=MAX_WIDTH).contains(&width) || preface.lengths.len() != 14 + width || preface.delimiter == b'\n'
    {
        return None;
    }
    let streams = preface.lengths.iter().map(|length| rest.split_off(..*length as usize));
    let streams = streams.collect::<Option<Vec<_>>>()?;
    if streams[0].len() > size {
        return None;
    }
    let (mut rows, mut odd) = (Rows::new(&preface, &streams, source, size), streams[13]);
    for runs in runs(&streams, source.rows())?.chunks(RUNS_AT_ONCE) {
        source.prefetch(runs.iter().filter(|(kind, _)| kind.has_row()).map(|(_, rows)| rows.start));
        for (kind, mut run) in runs.iter().cloned() {
            match kind {
                Kind::Same => rows.out.copy(source, run.start, run.len())?,
                Kind::Mapped => run.try_for_each(|row| rows.map(row, false))?,
                Kind::Patched => run.try_for_each(|row| rows.map(row, true))?,
                Kind::New => run.try_for_each(|_| rows.join())?,
                Kind::Odd => run.try_for_each(|_| rows.out.take_line(&mut odd))?,
                Kind::Spliced => run.try_for_each(|row| rows.splice(row, &mut odd))?,
            }
        }
    }
    rows.out.finish()
}

/// Each run with its old rows or, if it has none, with a range as long as it is.
fn runs(streams: &[&[u8]], old_rows: usize) -> Option<Vec<(Kind, Range<usize>)>> {
    let (mut jumps, mut end) = (Numbers::new(&streams[5..9]), 0);
    let run = |(kind, count): (&u8, usize)| {
        let kind = *Kind::ALL.get(usize::from(*kind)).filter(|_| count > 0)?;
        if !kind.has_row() {
            return Some((kind, 0..count));
        }
        let start = (end + jumps.next()?).checked_rem(old_rows)?;
        end = start + count;
        (end <= old_rows).then_some((kind, start..end))
    };
    streams[0].iter().zip(Numbers::new(&streams[1..5])).map(run).collect()
}

/// Reads numbers from their four planes of bytes.
struct Numbers<'a> {
    planes: &'a [&'a [u8]],
    place: usize,
}

impl<'a> Numbers<'a> {
    fn new(planes: &'a [&'a [u8]]) -> Self {
        Self { planes, place: 0 }
    }
}

impl Iterator for Numbers<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.planes[0].get(self.place)?;
        let bytes = std::array::from_fn(|plane| self.planes[plane].get(self.place).copied().unwrap_or(0));
        self.place += 1;
        Some(u32::from_le_bytes(bytes) as usize)
    }
}

/// Builds lines from cells.
struct Rows<'a> {
    preface: &'a Preface,
    source: &'a Source,
    spans: Vec<Span>,
    patches: Numbers<'a>,
    columns: Vec<&'a [u8]>,
    old: Cells<'a>,
    /// The bytes of old rows that may still be split, since a short line may come of a long one.
    allowance: usize,
    out: Output,
}

impl<'a> Rows<'a> {
    fn new(preface: &'a Preface, streams: &'a [&'a [u8]], source: &'a Source, size: usize) -> Self {
        let columns: Vec<_> = preface.columns.iter().map(|from| from.map(usize::from)).collect();
        Self {
            preface,
            source,
            spans: spans(&columns),
            patches: Numbers::new(&streams[9..13]),
            columns: streams[14..].to_vec(),
            old: Cells::new(preface.delimiter),
            allowance: 64 * size,
            out: Output::new(size),
        }
    }

    fn map(&mut self, row: usize, patched: bool) -> Option<()> {
        let (text, line) = self.source.row(row);
        let old = self.old.split(text, line);
        self.allowance = self.allowance.checked_sub(old.line().len())?;
        let delimiter = self.preface.delimiter;
        let mut patch = if patched { self.patches.next()?.checked_sub(1) } else { None };
        for Span { new, old: from } in &self.spans {
            let Some(from) = from else {
                self.columns[new.clone()]
                    .iter_mut()
                    .try_for_each(|cells| self.out.take_cell(cells, delimiter))?;
                continue;
            };
            let mut from = Some(from.clone()).filter(|from| from.end <= old.width())?;
            while let Some(column) = patch.filter(|column| (new.end - from.len()..new.end).contains(column)) {
                let replaced = from.end - (new.end - column);
                if from.start < replaced {
                    self.out.cell(old.span(from.start..replaced), delimiter)?;
                }
                self.out.take_cell(&mut self.columns[column], delimiter)?;
                (from.start, patch) = (replaced + 1, self.patches.next()?.checked_sub(1));
            }
            if !from.is_empty() {
                self.out.cell(old.span(from), delimiter)?;
            }
        }
        patch.is_none().then(|| self.out.end_row(self.preface.crlf))
    }

    fn splice(&mut self, row: usize, stretches: &mut &[u8]) -> Option<()> {
        let (text, line) = self.source.row(row);
        let (old, place, removed) = (text.line(line), self.patches.next()?, self.patches.next()?);
        let other = old.len().checked_sub(place / 2 + removed)?;
        let before = if place % 2 == 0 { place / 2 } else { other };
        self.out.push(&old[..before])?;
        self.out.push(take_cell(stretches)?)?;
        self.out.end_line(&old[before + removed..])
    }

    fn join(&mut self) -> Option<()> {
        self.columns.iter_mut().try_for_each(|cells| self.out.take_cell(cells, self.preface.delimiter))?;
        self.out.end_row(self.preface.crlf);
        Some(())
    }
}
