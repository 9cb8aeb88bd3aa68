//! A block is named by the hash of its content. How it is encoded is a separate matter, settled here.

use bytes::Bytes;
use graven_values::{Code, Error, Hash, OrFail, Result};
use serde::{Deserialize, Serialize};

/// The fastest level that still codes entropy, which is most of the gain on tables.
const ZSTD_LEVEL: i32 = 1;

/// Stored by position: only ever add variants, at the end. A variant's fields go in the pack's index,
/// which is the place to name other blocks that an encoding rests on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Encoding {
    Raw,
    Zstd,
}

/// What a pack's index records of a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    #[serde(with = "HashBytes")]
    pub hash: Hash,
    /// The length of the content.
    pub size: u32,
    /// The length in the pack.
    pub stored: u32,
    pub encoding: Encoding,
}

impl Header {
    /// The blocks that must be decoded before this one can be.
    pub fn bases(&self) -> &[Hash] {
        match self.encoding {
            Encoding::Raw | Encoding::Zstd => &[],
        }
    }
}

/// A hash as 32 bytes, where `Hash` itself would be written as hex.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Hash")]
struct HashBytes([u8; 32]);

/// A block as it lies in a pack.
pub(crate) struct Block {
    pub header: Header,
    pub bytes: Bytes,
}

impl Block {
    pub fn encode(hash: Hash, content: &[u8]) -> Result<Self> {
        let packed = zstd::bulk::compress(content, ZSTD_LEVEL).or_fail(Code::Internal, "cannot compress")?;
        let (encoding, bytes) = if packed.len() < content.len() {
            (Encoding::Zstd, Bytes::from(packed))
        } else {
            (Encoding::Raw, Bytes::copy_from_slice(content))
        };
        let header = Header { hash, size: content.len() as u32, stored: bytes.len() as u32, encoding };
        Ok(Self { header, bytes })
    }

    /// The content, checked against its hash.
    pub fn decode(&self) -> Result<Bytes> {
        let Header { hash, size, ref encoding, .. } = self.header;
        let content = match encoding {
            Encoding::Raw => self.bytes.clone(),
            Encoding::Zstd => zstd::bulk::decompress(&self.bytes, size as usize)
                .or_fail(Code::Corrupt, format_args!("block {hash:?} does not decompress"))?
                .into(),
        };
        if content.len() != size as usize || Hash::of(&content) != hash {
            return Err(Error::corrupt(format!("block {hash:?} does not match its hash")));
        }
        Ok(content)
    }
}
