//! Feature maps: how each kind of cell becomes numbers. Stored sketches depend on every constant here.

mod picture;
pub mod words;

use std::path::Path;

use graven_table::{Categories, Column};
use graven_values::{FeatureMap, Result};

pub const LEVEL_WIDTH: usize = 16;
/// Numbers beyond this are cut to it, so that their squares can be summed.
pub const LARGEST: f64 = 1e100;

pub fn width(map: FeatureMap) -> usize {
    match map {
        FeatureMap::Number | FeatureMap::Date => 1,
        FeatureMap::Category => LEVEL_WIDTH,
        FeatureMap::HashedWords => words::WIDTH,
        FeatureMap::ImageGrid => picture::WIDTH,
    }
}

/// A column as read, rare values and all.
pub enum Cells {
    /// `width` numbers to a row, NaN for a gap.
    Numbers { width: usize, values: Vec<f64> },
    /// A gap is the level whose name is empty.
    Levels { names: Vec<String>, codes: Vec<u32> },
    /// The hashes of each row's distinct words.
    Words(Vec<Vec<u64>>),
}

impl Cells {
    pub fn read(column: &Column, map: FeatureMap, images: Option<&Path>, threads: usize) -> Result<Self> {
        let numbers = |mut values: Vec<f64>| {
            for value in &mut values {
                *value = if value.is_finite() { value.clamp(-LARGEST, LARGEST) } else { f64::NAN };
            }
            Self::Numbers { width: width(map), values }
        };
        Ok(match map {
            FeatureMap::Number => numbers(column.numbers()?.into_owned()),
            FeatureMap::Date => numbers(column.dates()?.into_owned()),
            FeatureMap::ImageGrid => numbers(picture::read_column(column, images, threads)?),
            FeatureMap::Category => {
                let (names, codes) = levels(column);
                Self::Levels { names, codes }
            }
            FeatureMap::HashedWords => {
                let (texts, codes) = levels(column);
                let hashed: Vec<_> = texts.iter().map(|text| words::split(text)).collect();
                Self::Words(codes.iter().map(|&code| hashed[code as usize].clone()).collect())
            }
        })
    }

    /// Writes a row's numbers over zeros.
    pub fn write(&self, row: usize, out: &mut [f64]) {
        match self {
            Self::Numbers { width, values } => out.copy_from_slice(&values[row * width..][..*width]),
            Self::Levels { names, codes } => add_direction(level_hash(&names[codes[row] as usize]), 1.0, out),
            Self::Words(rows) => words::write(&rows[row], |_| true, out),
        }
    }
}

fn levels(column: &Column) -> (Vec<String>, Vec<u32>) {
    let Categories { mut levels, mut codes } = column.categories().into_owned();
    let gap = levels.len() as u32;
    levels.push(String::new());
    codes.iter_mut().for_each(|code| *code = gap.min(*code));
    (levels, codes)
}

/// Letter case counts only in codes of one or two characters, as it does within a table.
pub fn level_hash(name: &str) -> u64 {
    if name.chars().nth(2).is_some() { text_hash(&name.to_lowercase()) } else { text_hash(name) }
}

/// Adds the vector of this length whose signs are the hash's bits. Two such vectors are nearly at
/// right angles (Achlioptas, 2003), so names compare without a shared vocabulary.
pub fn add_direction(hash: u64, length: f64, out: &mut [f64]) {
    let size = length / (out.len() as f64).sqrt();
    for (bit, out) in out.iter_mut().enumerate() {
        *out += if hash >> bit & 1 == 1 { size } else { -size };
    }
}

pub fn text_hash(text: &str) -> u64 {
    text.bytes().fold(mix(text.len() as u64), |hash, byte| mix(hash ^ u64::from(byte)))
}

/// Scrambles bits, by two rounds of multiplying and folding.
pub fn mix(bits: u64) -> u64 {
    const ODD: u64 = 0xd6e8_feb8_6659_fd93;
    let round = |bits: u64| (bits ^ bits >> 32).wrapping_mul(ODD);
    let bits = round(round(bits.wrapping_add(ODD)));
    bits ^ bits >> 32
}
