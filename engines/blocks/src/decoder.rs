//! Decodes a block, and first whatever it rests on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use graven_codecs::Text;
use graven_values::{Code, Error, Hash, PackId, Result};

use crate::block::Header;
use crate::cache::Cache;
use crate::catalog::{Catalog, Place};
use crate::packs::{in_pack, read_exactly};
use crate::{Packs, parallel};

/// The most that one block's bases may come to, since they are all in memory at once.
pub(crate) const MAX_BASES_BYTES: u64 = 320 << 20;
/// The most that is decoded for the sake of one block. Only crafted chains come near it.
const MAX_WORK_BYTES: u64 = 16 << 30;
/// A small base is read with its neighbours in the pack, which tend to be wanted next.
const PAGE_BYTES: u64 = 64 << 10;

pub(crate) struct Decoder<'a> {
    pub store: &'a dyn Packs,
    pub catalog: Catalog,
    pages: Cache<(PackId, u64), Bytes>,
    /// With how often each has been used.
    bases: Cache<Hash, (Arc<Text>, Arc<AtomicU32>)>,
    verified: Cache<Hash, Arc<Text>>,
    /// The bases of the latest wide block, which the other blocks of its file share.
    wide: Cache<Vec<Hash>, Vec<Arc<Text>>>,
}

impl<'a> Decoder<'a> {
    pub fn open(store: &'a dyn Packs, ids: &[PackId]) -> Result<Self> {
        let threads = parallel::threads().min(8);
        Ok(Self {
            store,
            catalog: Catalog::load(store, ids)?,
            pages: Cache::new(8 << 20),
            bases: Cache::new((48 + 12 * threads) << 20),
            verified: Cache::new((16 + 4 * threads) << 20),
            wide: Cache::new(0),
        })
    }

    /// The verified content of a block that was just fetched.
    pub fn content(&self, place: &Place, stored: &Bytes) -> Result<Bytes> {
        let decoded = self.decode(place, stored, &AtomicU64::default());
        let verified = decoded.and_then(|text| verify(place, &text).map(|()| text.bytes().clone()));
        verified.map_err(|error| self.blame(place, error))
    }

    /// Checks a block that is not in the catalog against its bases, which are.
    pub fn check(&self, header: &Header, stored: &Bytes) -> Result<()> {
        header.verify(&header.decode(stored, &self.bases_of(header, &AtomicU64::default())?)?)
    }

    /// The verified content of a block that others are about to be compared with.
    pub fn text(&self, place: &Place) -> Result<Arc<Text>> {
        self.verified.get(place.header.hash, weight(place), || {
            let text = self.decode(place, &self.stored(place)?, &AtomicU64::default())?;
            verify(place, &text).map(|()| Arc::new(text))
        })
    }

    /// Not verified: damage to a base that matters shows in the hash of the block that rests on it.
    fn base(&self, place: &Place, work: &AtomicU64) -> Result<Arc<Text>> {
        let (text, uses) = self.bases.get(place.header.hash, weight(place), || {
            if work.fetch_add(u64::from(place.header.size) + PAGE_BYTES, Relaxed) > MAX_WORK_BYTES {
                return Err(in_pack(place.pack)(Error::corrupt("its blocks rest on too many others")));
            }
            Ok((Arc::new(self.decode(place, &self.stored(place)?, work)?), Arc::default()))
        })?;
        // The next block then gets the same memory, and fresh pages cost more than a delta does.
        if uses.fetch_add(1, Relaxed) + 1 == place.users {
            self.bases.forget(&place.header.hash);
        }
        Ok(text)
    }

    fn decode(&self, place: &Place, stored: &Bytes, work: &AtomicU64) -> Result<Text> {
        place.header.decode(stored, &self.bases_of(&place.header, work)?).map_err(in_pack(place.pack))
    }

    fn bases_of(&self, header: &Header, work: &AtomicU64) -> Result<Vec<Arc<Text>>> {
        let places = header.bases().iter().map(|base| self.catalog.find(base)).collect::<Result<Vec<_>>>()?;
        let text = |place: &&Place| self.base(place, work);
        if !header.is_wide() {
            return places.iter().map(text).collect();
        }
        if size_of(&places) > MAX_BASES_BYTES {
            return Err(Error::corrupt(format!(
                "block {:?} rests on more bytes than a block may",
                header.hash
            )));
        }
        self.wide.get(header.bases().to_vec(), 1, || parallel::map(places.iter(), text))
    }

    fn stored(&self, place: &Place) -> Result<Bytes> {
        let start = place.offset - place.offset % PAGE_BYTES;
        if place.end() > start + PAGE_BYTES || place.header.stored == 0 {
            return read_exactly(self.store, place.pack, place.offset..place.end());
        }
        let read = || read_exactly(self.store, place.pack, start..place.blocks_end.min(start + PAGE_BYTES));
        let page = self.pages.get((place.pack, start), PAGE_BYTES as usize, read)?;
        Ok(Bytes::copy_from_slice(&page[(place.offset - start) as usize..(place.end() - start) as usize]))
    }

    /// The fault of the lowest damaged block, since that is the one in the pack to restore.
    fn blame(&self, place: &Place, error: Error) -> Error {
        if error.code != Code::Corrupt {
            return error;
        }
        let mut below = self.catalog.closure(place.header.bases()).unwrap_or_default();
        below.sort_by_key(|base| base.depth);
        below.into_iter().find_map(|base| self.text(base).err()).unwrap_or(error)
    }
}

/// About what a block takes in memory, with the bounds of its lines.
fn weight(place: &Place) -> usize {
    place.header.size as usize * 9 / 8 + 1024
}

fn verify(place: &Place, text: &Text) -> Result<()> {
    place.header.verify(text).map_err(in_pack(place.pack))
}

pub(crate) fn size_of(places: &[&Place]) -> u64 {
    places.iter().map(|place| u64::from(place.header.size)).sum()
}
