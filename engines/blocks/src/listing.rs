//! The tree format: a listing of the entries, cut into blocks, and a root block that names those.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use graven_values::{Code, Error, Hash, OrFail, Result};
use serde::{Deserialize, Serialize};

use crate::chunk::LISTING_BLOCKS;
use crate::pack::NEWER_FORMAT;
use crate::{Entry, File, Tree};

/// Room for about five million files.
pub(crate) const MAX_LISTING_BYTES: u64 = 512 << 20;

/// Starts a root block. The last byte is the version.
const ROOT_PREFIX: &[u8] = b"GRVTREE\x01";

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    path: &'a [u8],
    #[serde(borrow)]
    kind: Kind<'a>,
}

/// Stored by position: only ever add variants, at the end.
#[derive(Serialize, Deserialize)]
enum Kind<'a> {
    /// `blocks` is empty if the file is empty, or is one block and so shares its hash.
    File {
        executable: bool,
        size: u64,
        hash: [u8; 32],
        blocks: Vec<[u8; 32]>,
    },
    Link {
        target: &'a [u8],
    },
    EmptyFolder,
}

impl<'a> From<&'a Entry> for Kind<'a> {
    fn from(entry: &'a Entry) -> Self {
        match *entry {
            Entry::File { file: File { hash, size, ref blocks }, executable } => {
                let listed = if *blocks == [hash] { &[][..] } else { blocks };
                let blocks = listed.iter().map(|block| block.0).collect();
                Self::File { executable, size, hash: hash.0, blocks }
            }
            Entry::Link { ref target } => Self::Link { target: target.as_bytes() },
            Entry::EmptyFolder => Self::EmptyFolder,
        }
    }
}

impl From<Kind<'_>> for Entry {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::File { executable, size, hash, blocks } => {
                let blocks = if blocks.is_empty() && size > 0 { vec![hash] } else { blocks };
                let file = File { hash: Hash(hash), size, blocks: blocks.into_iter().map(Hash).collect() };
                Self::File { file, executable }
            }
            Kind::Link { target } => Self::Link { target: OsStr::from_bytes(target).into() },
            Kind::EmptyFolder => Self::EmptyFolder,
        }
    }
}

/// A tree's rows, end to end.
#[derive(Default)]
pub(crate) struct Listing(pub Vec<u8>);

impl Listing {
    pub fn of(tree: &Tree) -> Self {
        let mut bytes = Vec::new();
        for (path, entry) in tree.entries() {
            let row = Row { path: path.as_os_str().as_bytes(), kind: entry.into() };
            postcard::to_io(&row, &mut bytes).expect("a row is plain data");
        }
        Self(bytes)
    }

    pub fn parts(&self) -> impl Iterator<Item = &[u8]> + Send {
        LISTING_BLOCKS.cut(&self.0)
    }

    pub fn root(&self) -> Hash {
        Hash::of(&root_block(&self.parts().map(Hash::of).collect::<Vec<_>>()))
    }

    pub fn decode(&self) -> Result<Tree> {
        const DAMAGED: &str = "a tree is damaged";
        let (mut tree, mut rest) = (Tree::default(), &self.0[..]);
        while !rest.is_empty() {
            let row: Row;
            (row, rest) = postcard::take_from_bytes(rest).or_fail(Code::Corrupt, DAMAGED)?;
            tree.push(OsStr::from_bytes(row.path).into(), row.kind.into()).or_fail(Code::Corrupt, DAMAGED)?;
        }
        Ok(tree)
    }
}

pub(crate) fn root_block(parts: &[Hash]) -> Vec<u8> {
    ROOT_PREFIX.iter().copied().chain(parts.iter().flat_map(|part| part.0)).collect()
}

/// Whether a root block can be of this size, which spares reading most other blocks to find one.
pub(crate) fn is_root_size(bytes: usize) -> bool {
    bytes.checked_sub(ROOT_PREFIX.len()).is_some_and(|parts| parts % size_of::<Hash>() == 0)
}

/// The blocks of the listing that a root block names.
pub(crate) fn parts_of(root_block: &[u8]) -> Result<Vec<Hash>> {
    match root_block.strip_prefix(ROOT_PREFIX).map(<[u8]>::as_chunks) {
        Some((parts, [])) => Ok(parts.iter().copied().map(Hash).collect()),
        _ => Err(Error::corrupt("a tree's root is not in a known format").hint(NEWER_FORMAT)),
    }
}
