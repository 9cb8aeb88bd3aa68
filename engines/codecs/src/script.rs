//! Writes a text down as runs of old rows, and columns of the cells that those lack.

use serde::{Deserialize, Serialize};

use crate::cells::Cells;
use crate::{Layout, Source, Text, compress};

/// A stream this long gets a frame, and so a code table, of its own.
const OWN_FRAME_BYTES: usize = 256;

/// What a run of lines is made of. Stored by position.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Old rows, byte for byte.
    Same,
    /// Old rows' cells under the layout, and stored cells for the columns that it leaves open.
    Mapped,
    /// As `Mapped`, but each row lists more columns whose cells are stored.
    Patched,
    /// Stored cells alone.
    New,
    /// Lines that are stored whole.
    Odd,
    /// Old rows with one stretch replaced, for lines that are no whole row of the table.
    Spliced,
}

impl Kind {
    pub const ALL: [Self; 6] = [Self::Same, Self::Mapped, Self::Patched, Self::New, Self::Odd, Self::Spliced];

    pub fn has_row(self) -> bool {
        !matches!(self, Self::New | Self::Odd)
    }
}

/// Comes before the streams, which are: kinds, four each of counts, jumps and patches, odd lines, and
/// then one for each column.
#[derive(Serialize, Deserialize)]
pub(crate) struct Preface {
    pub delimiter: u8,
    pub crlf: bool,
    pub columns: Vec<Option<u16>>,
    pub lengths: Vec<u32>,
}

pub(crate) struct Script<'a> {
    layout: &'a Layout,
    text: &'a Text,
    source: &'a Source,
    new: Cells<'a>,
    old: Cells<'a>,
    /// The columns that the layout leaves open.
    open: Vec<usize>,
    expected: usize,
    kinds: Vec<u8>,
    counts: Vec<u32>,
    jumps: Vec<u32>,
    patches: Vec<u32>,
    odd: Vec<u8>,
    columns: Vec<Vec<u8>>,
}

impl<'a> Script<'a> {
    pub fn new(layout: &'a Layout, text: &'a Text, source: &'a Source) -> Self {
        let (delimiter, width) = (layout.dialect.delimiter, layout.dialect.width);
        Self {
            layout,
            text,
            source,
            new: Cells::new(delimiter),
            old: Cells::new(delimiter),
            open: (0..width).filter(|column| layout.columns[*column].is_none()).collect(),
            expected: 0,
            kinds: Vec::new(),
            counts: Vec::new(),
            jumps: Vec::new(),
            patches: Vec::new(),
            odd: Vec::new(),
            columns: vec![Vec::new(); width],
        }
    }

    pub fn push(&mut self, line: usize, kind: Kind, row: usize) {
        self.extend_run(kind, row);
        match kind {
            Kind::Same => {}
            Kind::Odd => self.odd.extend_from_slice(self.text.line(line)),
            Kind::Mapped => {
                let new = self.new.split(self.text, line);
                self.open.iter().for_each(|column| store(&mut self.columns[*column], new.get(*column)));
            }
            Kind::New => {
                let new = self.new.split(self.text, line);
                self.columns.iter_mut().enumerate().for_each(|(column, cells)| store(cells, new.get(column)));
            }
            Kind::Patched => self.patch(line, row),
            Kind::Spliced => self.splice(line, row),
        }
    }

    fn extend_run(&mut self, kind: Kind, row: usize) {
        let goes_on = self.kinds.last() == Some(&(kind as u8)) && (!kind.has_row() || row == self.expected);
        match self.counts.last_mut() {
            Some(count) if goes_on => *count += 1,
            _ => {
                self.kinds.push(kind as u8);
                self.counts.push(1);
                // Forwards and round the end, so that a shuffled row costs no bit for a sign.
                let rows = self.source.rows();
                self.jumps.extend(kind.has_row().then(|| ((row + rows - self.expected) % rows) as u32));
            }
        }
        if kind.has_row() {
            self.expected = row + 1;
        }
    }

    fn patch(&mut self, line: usize, row: usize) {
        let (text, old_line) = self.source.row(row);
        let (new, old) = (self.new.split(self.text, line), self.old.split(text, old_line));
        for (column, from) in self.layout.columns.iter().enumerate() {
            if from.is_none_or(|from| old.get(from) != new.get(column)) {
                self.patches.extend(from.map(|_| column as u32 + 1));
                store(&mut self.columns[column], new.get(column));
            }
        }
        self.patches.push(0);
    }

    /// The stretch is placed from the nearer end of the line, where a column keeps its distance.
    fn splice(&mut self, line: usize, row: usize) {
        let (text, old_line) = self.source.row(row);
        let (new, old) = (self.text.line(line), text.line(old_line));
        let (before, after) = shared_ends(new, old);
        let place = if before <= after { 2 * before } else { 2 * after + 1 };
        self.patches.extend([place as u32, (old.len() - before - after) as u32]);
        store(&mut self.odd, &new[before..new.len() - after]);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut streams = vec![self.kinds];
        streams.extend([self.counts, self.jumps, self.patches].iter().flat_map(|numbers| planes(numbers)));
        streams.push(self.odd);
        streams.extend(self.columns);
        let preface = Preface {
            delimiter: self.layout.dialect.delimiter,
            crlf: self.layout.dialect.crlf,
            columns: self.layout.columns.iter().map(|from| from.map(|column| column as u16)).collect(),
            lengths: streams.iter().map(|stream| stream.len() as u32).collect(),
        };
        streams.insert(0, postcard::to_stdvec(&preface).expect("a preface is plain data"));
        streams.retain(|stream| !stream.is_empty());
        let length = streams.iter().map(Vec::len).sum::<usize>() as u32;
        let mut script = length.to_le_bytes().to_vec();
        for group in streams.chunk_by(|first, second| first.len().max(second.len()) < OWN_FRAME_BYTES) {
            script.extend(compress(&group.concat()));
        }
        script
    }
}

/// How many bytes two lines share at their start, and then how many others at their end.
pub(crate) fn shared_ends(new: &[u8], old: &[u8]) -> (usize, usize) {
    let after = new.iter().rev().zip(old.iter().rev()).take_while(|(new, old)| new == old).count();
    let starts = new[..new.len() - after].iter().zip(&old[..old.len() - after]);
    (starts.take_while(|(new, old)| new == old).count(), after)
}

fn store(column: &mut Vec<u8>, cell: &[u8]) {
    column.extend_from_slice(cell);
    column.push(b'\n');
}

/// The numbers' lowest bytes, then their next ones and so on. High planes of zeros are left empty.
fn planes(numbers: &[u32]) -> [Vec<u8>; 4] {
    let most = numbers.iter().max().copied().unwrap_or(0);
    [0, 8, 16, 24].map(|shift| match shift == 0 || most >> shift > 0 {
        true => numbers.iter().map(|number| (number >> shift) as u8).collect(),
        false => Vec::new(),
    })
}
