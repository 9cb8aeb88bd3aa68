//! What a new block rests on when the chain under its old version is full.
//!
//! Storing it whole would repeat the file every few versions. It rests on an ancestor instead, and so
//! sums up the deltas in between. As in the logarithmic method (Bentley and Saxe, 1980), a delta is
//! summed up only along with later ones that outweigh it, so each change is stored only a few times.

use std::collections::HashSet;

use graven_values::Result;

use crate::catalog::{Catalog, MAX_DEPTH, Place};

/// These blocks, with ancestors in place of any that nothing more can rest on.
pub(super) fn with_room<'a>(catalog: &'a Catalog, places: &[&'a Place]) -> Result<Vec<&'a Place>> {
    let mut found = Found::default();
    for place in places {
        let depth = if place.depth < MAX_DEPTH { place.depth } else { depth_to_keep(catalog, place)? };
        found.descend(catalog, place, depth)?;
    }
    Ok(found.places)
}

/// These blocks, with their nearest ancestors in place of any that is deeper than `depth`.
pub(super) fn down_to<'a>(catalog: &'a Catalog, places: &[&'a Place], depth: u8) -> Result<Vec<&'a Place>> {
    let mut found = Found::default();
    places.iter().try_for_each(|place| found.descend(catalog, place, depth))?;
    Ok(found.places)
}

fn depth_to_keep<'a>(catalog: &'a Catalog, mut place: &'a Place) -> Result<u8> {
    let weight = |place: &Place| f64::from(place.header.stored) / f64::from(place.header.size.max(1));
    // The change that is about to be stored is taken to be as large as the last.
    let mut summed = weight(place);
    loop {
        summed += weight(place);
        let bases = place.header.bases().iter().map(|base| catalog.find(base)).collect::<Result<Vec<_>>>()?;
        place = bases.into_iter().max_by_key(|base| base.depth).unwrap_or(place);
        if place.depth == 0 || place.header.is_wide() || weight(place) > summed {
            return Ok(place.depth);
        }
    }
}

#[derive(Default)]
struct Found<'a> {
    seen: HashSet<graven_values::Hash>,
    places: Vec<&'a Place>,
}

impl<'a> Found<'a> {
    fn descend(&mut self, catalog: &'a Catalog, place: &'a Place, depth: u8) -> Result<()> {
        if !self.seen.insert(place.header.hash) {
            return Ok(());
        }
        if place.depth <= depth {
            self.places.push(place);
            return Ok(());
        }
        place.header.bases().iter().try_for_each(|base| self.descend(catalog, catalog.find(base)?, depth))
    }
}
