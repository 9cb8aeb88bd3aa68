//! A column as a dictionary of cells and a code for each row, so that a cell is typed once
//! however often it occurs.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::typed::Typed;

/// Cells in the order of their first rows. Only the first `Cells::INDEXED` are sure to be distinct.
#[derive(Debug, Default)]
pub struct Dictionary {
    text: String,
    ends: Vec<u32>,
    lines: Vec<u32>,
    /// In place of `text` and `ends`.
    typed: Option<Box<Typed>>,
}

impl Dictionary {
    pub fn of(typed: Typed, lines: Vec<u32>) -> Self {
        Self { lines, typed: Some(Box::new(typed)), ..Self::default() }
    }

    pub fn typed(&self) -> Option<&Typed> {
        self.typed.as_deref()
    }

    pub fn len(&self) -> usize {
        self.typed().map_or(self.ends.len(), |typed| typed.values.len())
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn cell(&self, code: usize) -> &str {
        let texts = self.typed().map_or(self, Typed::texts);
        &texts.text[texts.span(code)]
    }

    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len() as u32);
    }

    /// The line of the file on which the cell first stands, or its row in a frame.
    pub fn line(&self, code: usize) -> u32 {
        self.lines[code]
    }

    /// For a holder that never asks for a `line`.
    pub fn without_lines(self) -> Self {
        Self { lines: Vec::new(), ..self }
    }

    /// For rows that follow `rows` others.
    pub fn shift_lines(&mut self, rows: u32) {
        self.lines.iter_mut().for_each(|line| *line += rows);
    }

    pub fn contains(&self, symbol: char) -> bool {
        self.text.contains(symbol)
    }

    pub fn is_ascii(&self) -> bool {
        self.text.is_ascii()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|code| self.cell(code))
    }

    fn span(&self, code: usize) -> std::ops::Range<usize> {
        code.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[code] as usize
    }
}

#[derive(Default)]
pub struct Cells {
    pub dictionary: Dictionary,
    pub codes: Vec<u32>,
    /// Whether some cells came as numbers with a fraction, so that their point is a decimal mark.
    pub has_fractions: bool,
    index: HashTable<(Key, u32)>,
    hasher: RandomState,
}

/// A cell of up to 7 bytes packed whole, after a leading 1; for a longer one its hash, top bit set.
type Key = u64;
const LONG: Key = 1 << 63;

impl Cells {
    /// The index stops growing here, so that a column of all-distinct cells stays in the cache.
    pub const INDEXED: usize = 1 << 15;

    /// A finished column, to which nothing is pushed.
    pub fn of(dictionary: Dictionary, codes: Vec<u32>) -> Self {
        Self { dictionary, codes, ..Self::default() }
    }

    pub fn push(&mut self, cell: &str, line: u32) {
        let code = self.code(cell, line);
        self.codes.push(code);
    }

    /// Adds the rows of a later part of the same column.
    pub fn append(&mut self, later: &Self) {
        let cells = later.dictionary.iter().zip(&later.dictionary.lines);
        let codes: Vec<u32> = cells.map(|(cell, &line)| self.code(cell, line)).collect();
        self.codes.extend(later.codes.iter().map(|&code| codes[code as usize]));
    }

    /// Frees the index of a part that is complete and will only be appended to another.
    pub fn drop_index(&mut self) {
        self.index = HashTable::new();
    }

    fn code(&mut self, cell: &str, line: u32) -> u32 {
        let Self { dictionary, index, hasher, .. } = self;
        let key = match cell.len() {
            0..8 => cell.bytes().fold(1, |key, byte| key << 8 | Key::from(byte)),
            _ => hasher.hash_one(cell) | LONG,
        };
        let hash = hasher.hash_one(key);
        let same = |&(known, code): &(Key, u32)| {
            known == key && (key < LONG || dictionary.cell(code as usize) == cell)
        };
        if let Some(&(_, code)) = index.find(hash, same) {
            return code;
        }
        let code = dictionary.len() as u32;
        dictionary.push(cell);
        dictionary.lines.push(line);
        if index.len() < Self::INDEXED {
            index.insert_unique(hash, (key, code), |(key, _)| hasher.hash_one(key));
        }
        code
    }
}
