//! Where bytes are cut into blocks: FastCDC (Xia et al., 2020).
//!
//! The cuts are part of the format. A tree lists its files' blocks, so other cuts would give the same
//! files another root.

use std::io::{self, Read};

use fastcdc::v2020::{FastCDC, StreamCDC};

pub(crate) const MAX_BLOCK_BYTES: usize = 4 * FILE_BLOCKS.0;

pub(crate) const FILE_BLOCKS: Chunker = Chunker(1 << 20);
/// Smaller, so that one new file in a large tree stores little of the listing again.
pub(crate) const LISTING_BLOCKS: Chunker = Chunker(64 << 10);

/// Aims at blocks of this size, and stays between a quarter of it and four times it.
#[derive(Clone, Copy)]
pub(crate) struct Chunker(usize);

impl Chunker {
    pub fn cut(self, bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Send {
        let Self(size) = self;
        let chunks = FastCDC::new(bytes, size / 4, size, size * 4);
        // `take` cuts nothing off: it tells `parallel::map` how many threads can be of use.
        chunks.map(|chunk| &bytes[chunk.offset..][..chunk.length]).take(bytes.len().div_ceil(size / 4))
    }

    pub fn stream(self, source: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let Self(size) = self;
        StreamCDC::new(source, size / 4, size, size * 4).map(|chunk| Ok(chunk?.data))
    }
}
