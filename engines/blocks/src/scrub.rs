//! Rewrites an open branch's own packs, so that they neither hold an erased block nor rest on one.

use graven_values::{Hash, NewPack, PackId, Result};

use crate::block::Header;
use crate::repack::{named_by, transfer};
use crate::{LiveRoot, Packs, Reader, Repacked, pack, parallel};

/// Retires all of the `own` packs, or none. The `kept` trees lie in the repository's `packs`, which
/// are left as they are, and the branch's `trees` in both.
pub fn scrub(
    store: &dyn Packs,
    (packs, kept): (&[PackId], &[LiveRoot]),
    (own, trees): (&[PackId], &[LiveRoot]),
) -> Result<Repacked> {
    let source = Reader::open(store, &[packs, own].concat())?;
    let (named, kept) = (named_by(&source, trees)?, named_by(&source, kept)?);
    let is_own = |hash: &Hash| source.locate([hash]).is_ok_and(|found| own.contains(&found[0].pack));
    let is_sound = |header: &Header| {
        header.bases().iter().all(|base| named.contains(base) || kept.contains(base) && !is_own(base))
    };
    let indexes = parallel::map(own.iter(), |id| pack::load_index(store, *id))?;
    if indexes.iter().flatten().all(|(_, header)| named.contains(&header.hash) && is_sound(header)) {
        return Ok(Repacked::default());
    }
    let places = source.locate(&named)?.into_iter().filter(|place| own.contains(&place.pack));
    let (as_encoded, whole) = places.partition(|place| is_sound(&place.header));
    let retired = own.iter().map(|&id| Ok(NewPack { id, bytes: store.size(id)? })).collect::<Result<_>>()?;
    Ok(Repacked { added: transfer(store, &source, as_encoded, whole)?, retired })
}
