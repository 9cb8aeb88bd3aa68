//! References to trees of files. Their bytes travel as packs, beside GraphQL.

use async_graphql::{InputObject, SimpleObject};
use graven_values::{Error, Result, Stored};

use super::scalar::Long;

/// A tree of files in the blob store.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "FilesInput")]
pub struct Files {
    /// The BLAKE3 hash that names the tree.
    root: String,
    files: Long,
    bytes: Long,
    /// The packs that hold it, each at `/packs/ID`.
    packs: Vec<String>,
}

impl From<&Stored> for Files {
    fn from(Stored { root, files, bytes, packs }: &Stored) -> Self {
        let packs = packs.iter().map(ToString::to_string).collect();
        Self { root: root.to_string(), files: (*files).into(), bytes: (*bytes).into(), packs }
    }
}

impl TryFrom<Files> for Stored {
    type Error = Error;

    fn try_from(Files { root, files, bytes, packs }: Files) -> Result<Self> {
        let mut packs = packs.iter().map(|id| id.parse()).collect::<Result<Vec<_>>>()?;
        packs.sort_unstable();
        packs.dedup();
        Ok(Self { root: root.parse()?, files: files.unsigned()?, bytes: bytes.unsigned()?, packs })
    }
}
