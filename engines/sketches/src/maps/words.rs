//! Free text as the sum of its words' hashed directions (Weinberger and others, 2009).

use super::{add_direction, text_hash};

pub const WIDTH: usize = 32;

/// The hashes of the distinct words. In scripts without spaces each character is a word.
pub fn split(text: &str) -> Vec<u64> {
    let stands_alone = |letter| matches!(letter, '\u{3040}'..='\u{9fff}');
    let text = text.to_lowercase();
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let mut hashes: Vec<u64> =
        words.flat_map(|word| word.split_inclusive(stands_alone)).map(text_hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// A word's length does not depend on which others are kept, so that tables of all sizes compare.
pub fn write(words: &[u64], keeps: impl Fn(u64) -> bool, out: &mut [f64]) {
    let length = (words.len() as f64).sqrt().recip();
    words.iter().filter(|&&word| keeps(word)).for_each(|&word| add_direction(word, length, out));
}
