//! A block is named by the hash of its content. How it is encoded is a separate matter, settled here.

use std::sync::Arc;

use bytes::Bytes;
use graven_codecs::{Source, Text, compress_quickly, decompress, decompress_delta, replay};
use graven_values::{Error, Hash, Result};
use serde::{Deserialize, Serialize};

/// A block with more bases than this is wide: its rows come from all over a file.
pub(crate) const NEAR_BASES: usize = 12;

/// Stored by position: only ever add variants, at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Encoding {
    Raw,
    Zstd,
    /// A zstd frame whose prefix is these blocks, end to end.
    Delta(#[serde(with = "hash_list")] Vec<Hash>),
    /// A script over the lines of these blocks.
    Rows(#[serde(with = "hash_list")] Vec<Hash>),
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
    /// See `head_of`. Only ever a hint.
    pub head: u32,
    pub encoding: Encoding,
}

/// A fingerprint of how a block starts, or 0 for a small one. Cuts depend on content, so an edited
/// block mostly starts as its old version did, which finds that version without reading any.
pub(crate) fn head_of(content: &[u8]) -> u32 {
    if content.len() < 1024 {
        return 0;
    }
    let [a, b, c, d, ..] = Hash::of(&content[..64]).0;
    u32::from_le_bytes([a, b, c, d])
}

impl Header {
    /// The blocks that must be decoded before this one can be.
    pub fn bases(&self) -> &[Hash] {
        match &self.encoding {
            Encoding::Raw | Encoding::Zstd => &[],
            Encoding::Delta(bases) | Encoding::Rows(bases) => bases,
        }
    }

    pub fn is_wide(&self) -> bool {
        self.bases().len() > NEAR_BASES
    }

    /// The most that this adds to an index.
    pub fn index_bytes(&self) -> usize {
        48 + 32 * self.bases().len()
    }

    /// The content, not yet verified, given the contents of the bases.
    pub fn decode(&self, stored: &Bytes, bases: &[Arc<Text>]) -> Result<Text> {
        let (size, text) = (self.size as usize, |content: Vec<u8>| Text::new(content.into()));
        let decoded = match self.encoding {
            Encoding::Raw => Some(Text::new(stored.clone())),
            Encoding::Zstd => decompress(stored, size).map(text),
            Encoding::Delta(_) if self.is_wide() => None,
            Encoding::Delta(_) => decompress_delta(stored, &joined(bases), size).map(text),
            Encoding::Rows(_) => replay(stored, &Source::new(bases.to_vec()), size),
        };
        let decoded = decoded.filter(|text| text.bytes().len() == size);
        decoded.ok_or_else(|| Error::corrupt(format!("block {:?} does not decode", self.hash)))
    }

    pub fn verify(&self, text: &Text) -> Result<()> {
        if Hash::of(text.bytes()) != self.hash {
            return Err(Error::corrupt(format!("block {:?} does not match its hash", self.hash)));
        }
        Ok(())
    }
}

pub(crate) fn joined(texts: &[Arc<Text>]) -> Bytes {
    match texts {
        [only] => only.bytes().clone(),
        _ => texts.iter().map(|text| &text.bytes()[..]).collect::<Vec<_>>().concat().into(),
    }
}

/// A hash as 32 bytes, where `Hash` itself would be written as hex.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Hash")]
struct HashBytes([u8; 32]);

mod hash_list {
    use graven_values::Hash;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(hashes: &[Hash], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(hashes.iter().map(|hash| hash.0))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Hash>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(Hash).collect())
    }
}

/// A block as it lies in a pack.
pub(crate) struct Block {
    pub header: Header,
    pub bytes: Bytes,
}

impl Block {
    pub fn new(hash: Hash, content: &[u8], encoding: Encoding, bytes: Vec<u8>) -> Self {
        let (size, stored, head) = (content.len() as u32, bytes.len() as u32, head_of(content));
        Self { header: Header { hash, size, stored, head, encoding }, bytes: bytes.into() }
    }

    /// Rests on nothing. Splitting a table into columns would save a quarter of a first version's
    /// bytes, but would double the work of storing it and of every checkout after.
    pub fn plain(hash: Hash, content: &[u8]) -> Self {
        match compress_quickly(content) {
            packed if packed.len() < content.len() => Self::new(hash, content, Encoding::Zstd, packed),
            _ => Self::new(hash, content, Encoding::Raw, content.to_vec()),
        }
    }
}
