//! The pack format: blocks end to end, then their index, then a footer of fixed length.

use bytes::Bytes;
use graven_codecs::{compress, decompress};
use graven_values::{Error, Hash, PackId, Result};

use crate::Packs;
use crate::block::{Block, Header};
use crate::chunk::MAX_BLOCK_BYTES;
use crate::packs::{in_pack, read_exactly};

/// No pack is longer, so a server may refuse a longer upload unread.
pub const MAX_PACK_BYTES: usize = 64 << 20;
/// A writer ends a pack here, which leaves ample room for the block that crosses the line.
const FULL_BYTES: usize = 16 << 20;
/// Bounds the work of checking a pack whose blocks compress to almost nothing.
const MAX_CONTENT_BYTES: u64 = 1 << 30;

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
    index_bytes: usize,
    content: u64,
}

impl OpenPack {
    pub fn push(&mut self, block: Block) {
        self.bytes.extend_from_slice(&block.bytes);
        self.content += u64::from(block.header.size);
        self.index_bytes += block.header.index_bytes();
        self.index.push(block.header);
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + self.index_bytes >= FULL_BYTES
            || self.content + MAX_BLOCK_BYTES as u64 > MAX_CONTENT_BYTES
    }

    pub fn bases(&self) -> impl Iterator<Item = &Hash> {
        self.index.iter().flat_map(Header::bases)
    }

    /// The index is compressed because the blocks of a shuffled table each list the same many bases.
    pub fn seal(self, rests_on: impl Iterator<Item = PackId>) -> (Bytes, Vec<Header>) {
        let Self { mut bytes, index, .. } = self;
        let rests_on: Vec<_> = rests_on.map(|id| id.0).collect();
        let plain = postcard::to_stdvec(&(&index, rests_on)).expect("an index is plain data");
        let encoded = [&(plain.len() as u32).to_le_bytes()[..], &compress(&plain)].concat();
        let length = (encoded.len() as u32).to_le_bytes();
        bytes.extend([&encoded[..], &Hash::of(&encoded).0, &length, MAGIC, &[VERSION]].concat());
        (bytes.into(), index)
    }
}

pub(crate) struct Index {
    /// Each with its offset.
    pub blocks: Vec<(u64, Header)>,
    /// Where the writer found the blocks' bases, so that a server can check an upload. Readers go by
    /// the packs that a `Stored` names.
    pub rests_on: Vec<PackId>,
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

    /// Its blocks fill the pack exactly, and none is too large to decode.
    fn index(&self, index: &[u8]) -> Result<Index> {
        if Hash::of(index) != self.index_hash {
            return Err(Error::corrupt("its index does not match its hash"));
        }
        let plain = index.split_first_chunk().and_then(|(length, frame)| {
            decompress(frame, MAX_PACK_BYTES.min(u32::from_le_bytes(*length) as usize))
        });
        let decoded = plain.as_deref().map(postcard::take_from_bytes::<(Vec<Header>, Vec<[u8; 16]>)>);
        let Some(Ok(((headers, rests_on), []))) = decoded else {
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
        Ok(Index { blocks, rests_on: rests_on.into_iter().map(PackId).collect() })
    }
}

pub(crate) fn load_index(packs: &dyn Packs, id: PackId) -> Result<Vec<(u64, Header)>> {
    let size = packs.size(id)?;
    let tail = match size {
        0 => Bytes::new(),
        _ => read_exactly(packs, id, size.saturating_sub(TAIL_BYTES)..size)?,
    };
    let footer = Footer::parse(&tail, size).map_err(in_pack(id))?;
    let index = match footer.index_within(&tail) {
        Some(index) => footer.index(index),
        None => footer.index(&read_exactly(packs, id, footer.index_start..size - FOOTER_BYTES as u64)?),
    };
    Ok(index.map_err(in_pack(id))?.blocks)
}

/// The index of a whole pack.
pub(crate) fn index_of(pack: &[u8]) -> Result<Index> {
    let footer = Footer::parse(pack, pack.len() as u64)?;
    footer.index(&pack[footer.index_start as usize..][..footer.index_bytes])
}
