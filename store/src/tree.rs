//! The Merkle tree of RFC 9162, section 2.1, held as the right edge that appending needs.

use std::fmt;

use graven_domain::Position;
use sha2::{Digest, Sha256};

/// Rows keep the roots of subtrees from this height up. Lower ones are a few adjacent leaves away.
pub(crate) const STORED_HEIGHT: u32 = 4;

/// The SHA-256 hash of a leaf, a subtree or the whole tree.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TreeHash(pub [u8; 32]);

impl TreeHash {
    pub(crate) fn leaf(body: &[u8]) -> Self {
        Self(Sha256::new().chain_update([0]).chain_update(body).finalize().into())
    }

    fn parent(left: Self, right: Self) -> Self {
        Self(Sha256::new().chain_update([1]).chain_update(left.0).chain_update(right.0).finalize().into())
    }
}

impl fmt::Display for TreeHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for TreeHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The log at one moment: how many events it has, and the hash that commits to them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub size: Position,
    pub root: TreeHash,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Tree {
    size: u64,
    /// The roots of the perfect subtrees that cover the leaves, largest first: one per bit of `size`.
    peaks: Vec<[u8; 32]>,
}

impl Tree {
    pub fn from_peaks(size: u64, peaks: &[u8]) -> Option<Self> {
        let fits = peaks.len() == 32 * size.count_ones() as usize;
        fits.then(|| Self { size, peaks: peaks.as_chunks().0.to_vec() })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn peaks(&self) -> &[u8] {
        self.peaks.as_flattened()
    }

    /// Adds a leaf, and returns the roots of the stored subtrees that it completes, lowest first.
    pub fn push(&mut self, leaf: TreeHash) -> Option<Vec<u8>> {
        self.size += 1;
        let mut completed: Option<Vec<u8>> = None;
        let mut node = leaf;
        for height in 1..=self.size.trailing_zeros() {
            let left = self.peaks.pop().expect("each bit of the size has a peak");
            node = TreeHash::parent(TreeHash(left), node);
            if height >= STORED_HEIGHT {
                completed.get_or_insert_default().extend(node.0);
            }
        }
        self.peaks.push(node.0);
        completed
    }

    /// Adds a whole perfect subtree, which must be smaller than any before it.
    pub fn graft(&mut self, root: TreeHash, height: u32) {
        self.size += 1 << height;
        self.peaks.push(root.0);
    }

    pub fn head(&self) -> Head {
        let peaks = self.peaks.iter().rev().copied().map(TreeHash);
        let root = peaks.reduce(|right, left| TreeHash::parent(left, right));
        Head { size: Position(self.size), root: root.unwrap_or_else(|| TreeHash(Sha256::digest([]).into())) }
    }
}
