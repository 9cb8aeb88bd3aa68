//! Checks a pack that another process built. Later commits trust its index without reading it.

use bytes::Bytes;
use graven_values::{Error, Result};

use crate::decoder::Decoder;
use crate::{Packs, pack, parallel};

/// Checks that a pack's index is sound, and that every block matches its hash. Blocks that rest on
/// others are decoded from those, which must be in `store`, in the packs that the index names for them.
pub fn check_upload(bytes: &[u8], store: &dyn Packs) -> Result<()> {
    check_blocks(bytes, Some(store))
}

/// `check_upload`, as far as it goes without a store: blocks that rest on others are passed over.
pub fn check_pack(bytes: &[u8]) -> Result<()> {
    check_blocks(bytes, None)
}

fn check_blocks(bytes: &[u8], store: Option<&dyn Packs>) -> Result<()> {
    let check = || {
        let index = pack::index_of(bytes)?;
        let below = store.map(|store| Decoder::open(store, &index.rests_on)).transpose()?;
        parallel::map(index.blocks.into_iter(), |(offset, header)| {
            let stored = Bytes::copy_from_slice(&bytes[offset as usize..][..header.stored as usize]);
            match &below {
                Some(below) => below.check(&header, &stored),
                None if header.bases().is_empty() => header.verify(&header.decode(&stored, &[])?),
                None => Ok(()),
            }
        })
    };
    check().map(drop).map_err(|error| Error { message: format!("the pack is refused: {error}"), ..error })
}
