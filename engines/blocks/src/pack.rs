//! The pack format: blocks end to end, then their index, then a footer of fixed length.

use bytes::Bytes;
use graven_values::{Error, Hash, PackId, Result};

use crate::block::{Block, Header};
use crate::chunk::MAX_BLOCK_BYTES;
use crate::packs::{in_pack, read_exactly};
use crate::{Packs, parallel};

/// No pack is longer, so a server may refuse a longer upload unread.
pub const MAX_PACK_BYTES: usize = 64 << 20;
/// A writer ends a pack here, which leaves ample room for the block that crosses the line.
const FULL_BYTES: usize = 16 << 20;
/// Bounds the work of checking a pack whose blocks compress to almost nothing.
const MAX_CONTENT_BYTES: u64 = 1 << 30;
/// The most that a block adds to the index.
const HEADER_BYTES: usize = 48;

const MAGIC: &[u8; 7] = b"GRVPACK";
const VERSION: u8 = 1;
/// The index's hash and length, the magic and the version.
const FOOTER_BYTES: usize = 32 + 4 + MAGIC.len() + 1;
/// The end of a pack that is read first, in the hope that it holds the whole index.
const TAIL_BYTES: u64 = 16 << 10;

pub(crate) const NEWER_FORMAT: &str = "if a newer graven wrote it, upgrade";

/// A pack that is being filled.
#[derive(Default)]
pub(crate) struct OpenPack {
    bytes: Vec<u8>,
    index: Vec<Header>,
    content: u64,
}

impl OpenPack {
    pub fn push(&mut self, block: Block) {
        self.bytes.extend_from_slice(&block.bytes);
        self.content += u64::from(block.header.size);
        self.index.push(block.header);
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + self.index.len() * HEADER_BYTES >= FULL_BYTES
            || self.content + MAX_BLOCK_BYTES as u64 > MAX_CONTENT_BYTES
    }

    pub fn seal(self) -> (Bytes, Vec<Header>) {
        let Self { mut bytes, index, .. } = self;
        let encoded = postcard::to_stdvec(&index).expect("an index is plain data");
        let length = (encoded.len() as u32).to_le_bytes();
        bytes.extend([&encoded[..], &Hash::of(&encoded).0, &length, MAGIC, &[VERSION]].concat());
        (bytes.into(), index)
    }
}

struct Footer {
    index_hash: Hash,
    /// Where the blocks end and the index starts.
    index_start: u64,
    index_bytes: usize,
}

impl Footer {
    /// `tail` is the end of a pack of `size` bytes.
    fn parse(tail: &[u8], size: u64) -> Result<Self> {
        if size > MAX_PACK_BYTES as u64 {
            return Err(Error::corrupt(format!("a pack has at most {MAX_PACK_BYTES} bytes, not {size}")));
        }
        let fields = || {
            let (rest, [version]) = tail.split_last_chunk()?;
            let (rest, length) = rest.strip_suffix(MAGIC)?.split_last_chunk()?;
            Some((*version, u32::from_le_bytes(*length), Hash(*rest.last_chunk()?)))
        };
        let (version, length, index_hash) =
            fields().ok_or_else(|| Error::corrupt("it does not end as a pack does"))?;
        if version != VERSION {
            return Err(Error::corrupt(format!("its format, {version}, is unknown")).hint(NEWER_FORMAT));
        }
        let index_start = size
            .checked_sub(u64::from(length) + FOOTER_BYTES as u64)
            .ok_or_else(|| Error::corrupt("its index is longer than it is"))?;
        Ok(Self { index_hash, index_start, index_bytes: length as usize })
    }

    /// The index, if `tail` reaches back to its start.
    fn index_within<'a>(&self, tail: &'a [u8]) -> Option<&'a [u8]> {
        let start = tail.len().checked_sub(self.index_bytes + FOOTER_BYTES)?;
        Some(&tail[start..][..self.index_bytes])
    }

    /// Each block with its offset. They fill the pack exactly, and none is too large to decode.
    fn blocks(&self, index: &[u8]) -> Result<Vec<(u64, Header)>> {
        if Hash::of(index) != self.index_hash {
            return Err(Error::corrupt("its index does not match its hash"));
        }
        let Ok((headers, [])) = postcard::take_from_bytes::<Vec<Header>>(index) else {
            return Err(Error::corrupt("its index does not decode").hint(NEWER_FORMAT));
        };
        let (mut end, mut content) = (0, 0);
        let mut blocks = Vec::with_capacity(headers.len());
        for header in headers {
            let offset = end;
            end += u64::from(header.stored);
            content += u64::from(header.size);
            if header.size.max(header.stored) as usize > MAX_BLOCK_BYTES || content > MAX_CONTENT_BYTES {
                return Err(Error::corrupt("its index claims more bytes than a pack may hold"));
            }
            blocks.push((offset, header));
        }
        if end != self.index_start {
            return Err(Error::corrupt("its index does not match its length"));
        }
        Ok(blocks)
    }
}

pub(crate) fn load_index(packs: &dyn Packs, id: PackId) -> Result<Vec<(u64, Header)>> {
    let size = packs.size(id)?;
    let tail = match size {
        0 => Bytes::new(),
        _ => read_exactly(packs, id, size.saturating_sub(TAIL_BYTES)..size)?,
    };
    let footer = Footer::parse(&tail, size).map_err(in_pack(id))?;
    let blocks = match footer.index_within(&tail) {
        Some(index) => footer.blocks(index),
        None => footer.blocks(&read_exactly(packs, id, footer.index_start..size - FOOTER_BYTES as u64)?),
    };
    blocks.map_err(in_pack(id))
}

/// Checks that a pack's index is sound and that every block matches its hash.
pub fn check_pack(bytes: &[u8]) -> Result<()> {
    let check = || {
        let footer = Footer::parse(bytes, bytes.len() as u64)?;
        let blocks = footer.blocks(&bytes[footer.index_start as usize..][..footer.index_bytes])?;
        parallel::map(blocks.into_iter(), |(offset, header)| {
            let bytes = Bytes::copy_from_slice(&bytes[offset as usize..][..header.stored as usize]);
            Block { header, bytes }.decode().map(drop)
        })
    };
    check().map(drop).map_err(|error| Error { message: format!("the pack is damaged: {error}"), ..error })
}
