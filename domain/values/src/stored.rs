//! How events point at bytes in the blob store.

use serde::{Deserialize, Serialize};

use crate::{Hash, PackId};

/// A tree of files, and where its bytes are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    /// Depends on the files' paths, kinds and bytes alone, not on how or where they are stored.
    pub root: Hash,
    pub files: u64,
    pub bytes: u64,
    /// Every pack that reading the tree needs, sorted.
    pub packs: Vec<PackId>,
}

/// A pack that is durable in the blob store but has no owner yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewPack {
    pub id: PackId,
    pub bytes: u64,
}
