//! The place where packs are kept.

use std::ops::Range;

use bytes::Bytes;
use graven_values::{Error, PackId, Result};

/// A blob store, near or far. It is called from several plain threads at once, and answers
/// `Code::NotFound` for a pack that it lacks.
pub trait Packs: Send + Sync {
    /// Durable once it returns. It never overwrites, but a retry with equal bytes succeeds.
    fn put(&self, id: PackId, bytes: Bytes) -> Result<()>;

    fn read(&self, id: PackId, range: Range<u64>) -> Result<Bytes>;

    fn size(&self, id: PackId) -> Result<u64>;

    /// The packs that took over the kept blocks of one that collection has rewritten. Events go on
    /// naming the old pack, so a reader asks this when it finds one gone.
    fn moved(&self, _id: PackId) -> Result<Vec<PackId>> {
        Ok(Vec::new())
    }
}

/// Reads a range that the caller may then slice, whatever the store answers.
pub(crate) fn read_exactly(packs: &dyn Packs, id: PackId, range: Range<u64>) -> Result<Bytes> {
    let bytes = packs.read(id, range.clone())?;
    if bytes.len() as u64 != range.end - range.start {
        return Err(in_pack(id)(Error::corrupt("it is cut short")));
    }
    Ok(bytes)
}

/// Says which pack a fault in the bytes was found in.
pub(crate) fn in_pack(id: PackId) -> impl Fn(Error) -> Error {
    move |error| Error {
        message: format!("pack {id} cannot be read: {}", error.message),
        hint: error.hint.or_else(|| Some("restore the pack from a backup of the blob store".into())),
        ..error
    }
}
