//! Where bytes are cut into blocks: FastCDC (Xia et al., 2020), and then on to the end of the line, so
//! that no row of a table lies in two blocks.
//!
//! The cuts are part of the format. A tree lists its files' blocks, so other cuts would give the same
//! files another root.

use std::io::{self, Read};
use std::iter;

use bytes::Bytes;
use fastcdc::v2020::FastCDC;

pub(crate) const MAX_BLOCK_BYTES: usize = 4 * FILE_BLOCKS.0;

pub(crate) const FILE_BLOCKS: Chunker = Chunker(1 << 20);
/// Smaller, so that one new file in a large tree stores little of the listing again.
pub(crate) const LISTING_BLOCKS: Chunker = Chunker(64 << 10);

/// Aims at blocks of this size, and stays between a quarter of it and four times it.
#[derive(Clone, Copy)]
pub(crate) struct Chunker(usize);

impl Chunker {
    pub fn cut(self, mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> + Send {
        // `take` cuts nothing off: it tells `parallel::map` how many threads can be of use.
        let most = bytes.len().div_ceil(self.0 / 4);
        iter::from_fn(move || bytes.split_off(..self.first(bytes, true)?)).take(most)
    }

    pub fn stream(self, mut source: impl Read) -> impl Iterator<Item = io::Result<Bytes>> {
        let (mut rest, mut ended, step) = (Bytes::new(), false, 8 * self.0);
        iter::from_fn(move || {
            loop {
                match self.first(&rest, ended) {
                    Some(length) => return Some(Ok(rest.split_to(length))),
                    None if ended => return None,
                    None => {}
                }
                let mut buffer = Vec::with_capacity(rest.len() + step);
                buffer.extend_from_slice(&rest);
                match source.by_ref().take(step as u64).read_to_end(&mut buffer) {
                    Ok(read) => (rest, ended) = (buffer.into(), read < step),
                    Err(cause) => return Some(Err(cause)),
                }
            }
        })
    }

    /// The length of the first block. `None` if there is none, or if bytes yet to come could change it.
    fn first(self, bytes: &[u8], ended: bool) -> Option<usize> {
        let (size, reach) = (self.0, self.0 / 16);
        let cut = FastCDC::new(bytes, size / 4, size, size * 4 - reach).next()?.length;
        let ahead = &bytes[cut - 1..bytes.len().min(cut + reach)];
        let end = cut + ahead.iter().position(|byte| *byte == b'\n').unwrap_or(0);
        (ended || cut + reach <= bytes.len()).then_some(end)
    }
}
