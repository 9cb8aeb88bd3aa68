//! A hash of each row's values. Held-out rows are chosen by it, so it must never change.

use crate::categories::folded;
use crate::column::Column;
use crate::spelling::number;

/// A row's hash mixes the sum of its cells' hashes, and a gap adds nothing. Each cell is hashed
/// with its column's name: otherwise all rows of flags with as many ones would hash alike.
pub fn row_hashes(columns: &[Column], rows: usize) -> Vec<u64> {
    let mut sums = vec![0u64; rows];
    for column in columns {
        let name = text_hash(&column.name().to_lowercase());
        let by_code: Vec<u64> = (0..column.source.dictionary.len())
            .map(|code| cell_hash(column, code).map_or(0, |cell| mix(name ^ cell)))
            .collect();
        for (sum, &code) in sums.iter_mut().zip(column.codes.iter()) {
            *sum = sum.wrapping_add(by_code[code as usize]);
        }
    }
    sums.into_iter().map(mix).collect()
}

fn cell_hash(column: &Column, code: usize) -> Option<u64> {
    if let Some(value) = column.exact_value(code) {
        return Some(mix(value.to_bits()));
    }
    // A plain number hashes alike in any column, so new rows that turn a column into text leave the
    // old rows' hashes as they were.
    let label = column.label(code)?;
    let short = number::plain(&label).filter(|_| label.len() < 16);
    Some(short.map_or_else(|| text_hash(&folded(&label)), |value| mix((value + 0.0).to_bits())))
}

fn text_hash(text: &str) -> u64 {
    bytes_hash(text.bytes())
}

/// 64-bit FNV-1a (Fowler, Noll and Vo), mixed.
pub fn bytes_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    mix(bytes
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
}

/// One step of SplitMix64 (Steele, Lea and Flood, 2014).
pub fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
