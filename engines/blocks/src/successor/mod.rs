//! Encodes the blocks of a file as differences from those of its version before.

mod ancestors;
mod parent;
mod rows;
mod track;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use graven_codecs::{Dialect, Text, compress_delta};
use graven_values::{Code, Hash, Result};

pub(crate) use self::parent::Parent;
use self::rows::Findings;
use self::track::{Track, Window};
use crate::block::{Block, Encoding, NEAR_BASES, head_of, joined};
use crate::catalog::Place;
use crate::decoder::Decoder;

/// Naming a base takes 32 bytes, so a block under this size has little to gain.
const MIN_BYTES: usize = 256;
/// After this many blocks in a row that owe nothing to the old file, only one in so many is tried.
const PATIENCE: usize = 8;

/// One new file. Its blocks may come from several threads, roughly in order.
pub(crate) struct Successor<'a> {
    known: &'a Decoder<'a>,
    /// The blocks of the old file. None, if there is no such file in the known packs.
    old: Vec<&'a Place>,
    track: Track,
    findings: Findings<'a>,
    misses: AtomicUsize,
}

/// A block that is being encoded.
struct New {
    hash: Hash,
    text: Text,
    offset: u64,
}

impl<'a> Successor<'a> {
    fn new(known: &'a Decoder, old: &[Hash], size: u64) -> Self {
        let old: Vec<_> =
            old.iter().map(|hash| known.catalog.find(hash)).collect::<Result<_>>().unwrap_or_default();
        let track = Track::new(&old, size);
        Self { known, old, track, findings: Findings::default(), misses: AtomicUsize::new(0) }
    }

    pub fn has_parent(&self) -> bool {
        !self.old.is_empty()
    }

    /// Takes its bearings from a block that needs no storing.
    pub fn pass(&self, hash: &Hash, offset: u64) {
        if self.old.len() > 1
            && let Ok(place) = self.known.catalog.find(hash)
        {
            self.track.note(offset, &place.header, 0);
        }
    }

    /// The result rests only on blocks of the known packs.
    pub fn encode(&self, hash: Hash, content: &[u8], offset: u64) -> Result<Block> {
        if !self.has_parent() || content.len() < MIN_BYTES {
            return Ok(Block::plain(hash, content));
        }
        let window = self.track.window(offset, content.len(), head_of(content));
        let misses = self.misses.fetch_add(1, Relaxed);
        if !window.anchored && misses > PATIENCE && !misses.is_multiple_of(PATIENCE) {
            return Ok(Block::plain(hash, content));
        }
        let new = New { hash, text: Text::new(Bytes::copy_from_slice(content)), offset };
        let block = match self.smallest(&new, &window) {
            // Damage to the old version must not keep a sound new one from being stored.
            Err(error) if error.code == Code::Corrupt => Block::plain(hash, content),
            other => other?,
        };
        if !block.header.bases().is_empty() {
            self.misses.store(0, Relaxed);
        }
        Ok(block)
    }

    fn smallest(&self, new: &New, window: &Window) -> Result<Block> {
        let content = new.text.bytes();
        let may_have_moved = !window.appended && window.possible.len() < self.old.len();
        let mut best = match Dialect::of(&new.text) {
            Some(dialect) => self.as_rows(new, dialect, || self.bases(&window.possible), may_have_moved)?,
            None => None,
        };
        let expected = self.plain_ratio(self.old[window.likely.start])? * content.len() as f64;
        let is_small = |block: &mut Block| f64::from(block.header.stored) < expected / 4.0;
        if let Some(block) = best.take_if(is_small) {
            return Ok(block);
        }
        let mut best = best.into_iter().chain(self.as_delta(new, window)?).min_by_key(cost);
        if let Some(block) = best.take_if(is_small) {
            return Ok(block);
        }
        let plain = Block::plain(new.hash, content);
        Ok(best.filter(|block| cost(block) < cost(&plain)).unwrap_or(plain))
    }

    fn as_delta(&self, new: &New, window: &Window) -> Result<Option<Block>> {
        let places = self.bases(&window.likely)?;
        let texts = places.iter().map(|place| self.known.text(place)).collect::<Result<Vec<_>>>()?;
        let encoding = Encoding::Delta(places.iter().map(|place| place.header.hash).collect());
        let frame = compress_delta(new.text.bytes(), &joined(&texts));
        let block = frame.map(|frame| Block::new(new.hash, new.text.bytes(), encoding, frame));
        if window.anchored {
            self.track.note(new.offset, &self.old[window.likely.start].header, 0);
        }
        Ok(block)
    }

    fn bases(&self, blocks: &Range<usize>) -> Result<Vec<&'a Place>> {
        let mut places = ancestors::with_room(&self.known.catalog, &self.old[blocks.clone()])?;
        places.truncate(NEAR_BASES);
        Ok(places)
    }

    /// How well such content compresses alone, judged by where its chain starts.
    fn plain_ratio(&self, mut place: &'a Place) -> Result<f64> {
        while let Some(base) = place.header.bases().first() {
            place = self.known.catalog.find(base)?;
        }
        Ok(f64::from(place.header.stored) / f64::from(place.header.size.max(1)))
    }
}

/// Resting on others slows every read, so it has to save a quarter.
fn cost(block: &Block) -> usize {
    match block.header.bases().len() {
        0 => block.bytes.len(),
        bases => block.bytes.len() * 4 / 3 + 32 * bases.min(NEAR_BASES),
    }
}
