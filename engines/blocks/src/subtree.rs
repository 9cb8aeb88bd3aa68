//! A large file's BLAKE3, from parts that are hashed on different threads.
//!
//! BLAKE3 is a binary tree over chunks of 1 KiB (O'Connor et al., 2020, sections 2.1 and 5.1.2). A
//! block yields the whole subtrees that lie within it, and leaves the chunks that it shares as bytes.

use blake3::hazmat::{ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root};
use blake3::{CHUNK_LEN, Hasher};
use graven_values::Hash;

const CHUNK: u64 = CHUNK_LEN as u64;
/// A file must be longer than this, so that no part is the root, which is hashed differently.
pub(crate) const MAX_SUBTREE_BYTES: u64 = 1 << 20;

pub(crate) enum Part {
    Subtree { bytes: u64, value: ChainingValue },
    Scrap(Vec<u8>),
}

/// The parts of `content`, which lies at `offset` in its file.
pub(crate) fn parts(mut offset: u64, mut content: &[u8]) -> Vec<Part> {
    let mut parts = Vec::new();
    while !content.is_empty() {
        let left = content.len() as u64;
        let aligned = 1 << (offset | MAX_SUBTREE_BYTES).trailing_zeros().min(left.ilog2());
        let bytes = if aligned >= CHUNK { aligned } else { left.min(CHUNK - offset % CHUNK) };
        let (part, rest) = content.split_at(bytes as usize);
        parts.push(match aligned >= CHUNK {
            true => Part::Subtree { bytes, value: value_of(offset, part) },
            false => Part::Scrap(part.to_vec()),
        });
        (offset, content) = (offset + bytes, rest);
    }
    parts
}

fn value_of(offset: u64, content: &[u8]) -> ChainingValue {
    Hasher::new().set_input_offset(offset).update(content).finalize_non_root()
}

/// Takes a file's parts in order.
#[derive(Default)]
pub(crate) struct Joiner {
    stack: Vec<ChainingValue>,
    offset: u64,
    scraps: Vec<u8>,
}

impl Joiner {
    pub fn add(&mut self, part: Part) {
        match part {
            Part::Subtree { bytes, value } => self.push(bytes, value),
            Part::Scrap(scrap) => self.scraps.extend(scrap),
        }
        if self.scraps.len() == CHUNK_LEN {
            self.push_scraps();
        }
    }

    fn push_scraps(&mut self) {
        let chunk = std::mem::take(&mut self.scraps);
        self.push(chunk.len() as u64, value_of(self.offset, &chunk));
    }

    /// Merges only once more has come, since the last merge of all makes the root.
    fn push(&mut self, bytes: u64, value: ChainingValue) {
        self.merge_down_to((self.offset / CHUNK).count_ones() as usize);
        self.stack.push(value);
        self.offset += bytes;
    }

    fn merge_down_to(&mut self, height: usize) {
        while self.stack.len() > height
            && let [.., left, right] = &mut self.stack[..]
        {
            *left = merge_subtrees_non_root(left, right, Mode::Hash);
            self.stack.pop();
        }
    }

    /// `None` for a file that is too short.
    pub fn finish(mut self) -> Option<Hash> {
        if !self.scraps.is_empty() {
            self.push_scraps();
        }
        self.merge_down_to(2);
        let [left, right] = &self.stack[..] else { return None };
        Some(merge_subtrees_root(left, right, Mode::Hash).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cuts_give_the_hash_of_the_whole() {
        let mut noise = vec![0; 5 << 20];
        Hasher::new().finalize_xof().fill(&mut noise);
        for size in [(1 << 20) + 1, 2 << 20, (3 << 20) + 1024, 4 << 20, (5 << 20) - 77] {
            for step in [700, 1024, 1025, 300_001, 1 << 20, 5 << 20] {
                let (file, mut joiner) = (&noise[..size], Joiner::default());
                for (place, block) in file.chunks(step).enumerate() {
                    parts((place * step) as u64, block).into_iter().for_each(|part| joiner.add(part));
                }
                assert_eq!(joiner.finish(), Some(Hash::of(file)), "{size} bytes by {step}");
            }
        }
    }
}
