//! Rewrites a repository's packs without the blocks that no live tree needs. It deletes nothing: the
//! caller retires the old packs once it has recorded the new ones.

use std::collections::{BTreeSet, HashMap, HashSet};

use graven_values::{Hash, NewPack, PackId, Result};

use crate::catalog::{MAX_DEPTH, Place};
use crate::listing::parts_of;
use crate::packer::Packer;
use crate::{Erased, Packs, Reader, Tree, Writer, pack, parallel};

/// Packs under this size are joined, once there are enough of them to be worth it.
const SMALL_PACK_BYTES: u64 = 1 << 20;
const SMALL_PACKS_JOINED: usize = 8;

/// What must stay readable.
#[derive(Default)]
pub struct Live<'a> {
    /// The trees that lie wholly in the repository's packs, oldest first.
    pub kept: Vec<LiveRoot<'a>>,
    /// Trees that also lie in packs of their own, which are left as they are, with all the packs that they name.
    pub branches: Vec<(LiveRoot<'a>, &'a [PackId])>,
}

/// A tree's listing, and its files but for the erased ones.
#[derive(Clone, Copy)]
pub struct LiveRoot<'a> {
    pub root: Hash,
    pub erased: &'a Erased,
}

#[derive(Clone, Default)]
pub struct Repacked {
    pub added: Vec<NewPack>,
    pub retired: Vec<NewPack>,
}

/// Writes nothing if there is nothing to free or join. Every block that it moves is verified.
pub fn repack(store: &dyn Packs, packs: &[PackId], live: &Live) -> Result<Repacked> {
    let source = Reader::open(store, packs)?;
    let (needed, anchors) = needs(store, &source, packs, live)?;
    let (sound, loose) = split(source.locate(&needed)?);
    let retired = to_retire(store, &source, packs, &sound)?;
    if retired.is_empty() {
        return Ok(Repacked::default());
    }
    let gone: HashSet<_> = retired.iter().map(|pack| pack.id).collect();
    let rest = packs.iter().copied().filter(|id| !gone.contains(id)).collect();
    let mut job = Job { store, source: &source, rest, added: vec![] };
    let (whole, loose) = loose.into_iter().partition(|place| anchors.contains(&place.header.hash));
    job.transfer(sound.into_iter().filter(|place| gone.contains(&place.pack)).collect(), whole)?;
    job.encode_again(&live.kept, loose)?;
    Ok(Repacked { added: job.added, retired })
}

/// The blocks of a tree's listing, and then those of its files.
pub(crate) fn blocks_of(reader: &Reader, LiveRoot { root, erased }: LiveRoot) -> Result<(Tree, Vec<Hash>)> {
    let tree = reader.tree(root)?;
    let mut blocks = listing_of(reader, root)?;
    let files = tree.files().filter(|(_, file)| !erased.contains(&file.hash));
    blocks.extend(files.flat_map(|(_, file)| &file.blocks));
    Ok((tree, blocks))
}

pub(crate) fn named_by(reader: &Reader, trees: &[LiveRoot]) -> Result<HashSet<Hash>> {
    let (mut blocks, mut whole) = (HashSet::new(), HashSet::new());
    for tree in trees.iter().filter(|tree| !tree.erased.is_empty() || whole.insert(tree.root)) {
        blocks.extend(blocks_of(reader, *tree)?.1);
    }
    Ok(blocks)
}

pub(crate) fn listing_of(reader: &Reader, root: Hash) -> Result<Vec<Hash>> {
    if root == Tree::default().root() {
        return Ok(vec![]);
    }
    let parts = parts_of(&reader.contents(&reader.locate([&root])?)?[0])?;
    Ok([vec![root], parts].concat())
}

/// The repository's blocks that are live, and among them the anchors: those that no kept tree would
/// bring along, or that must get no deeper because a branch's block rests on them.
fn needs(
    store: &dyn Packs,
    source: &Reader,
    packs: &[PackId],
    live: &Live,
) -> Result<(HashSet<Hash>, HashSet<Hash>)> {
    let (mut needed, mut anchors) = (named_by(source, &live.kept)?, HashSet::new());
    let packs = BTreeSet::from_iter(packs);
    for (tree, named_packs) in &live.branches {
        let reader = Reader::open(store, named_packs)?;
        let named = blocks_of(&reader, *tree)?.1;
        let mut waiting: Vec<_> = named.into_iter().map(|hash| (hash, false)).collect();
        let mut seen = HashSet::new();
        while let Some((hash, is_base)) = waiting.pop() {
            let place = reader.locate([&hash])?[0];
            if packs.contains(&place.pack) {
                anchors.extend((needed.insert(hash) || is_base).then_some(hash));
            } else if seen.insert(hash) {
                waiting.extend(place.header.bases().iter().map(|base| (*base, true)));
            }
        }
    }
    Ok((needed, anchors))
}

/// Parts the live blocks into the sound ones and the loose ones, which rest at any remove on a
/// block that goes. In both, a block comes after its bases.
fn split(mut places: Vec<&Place>) -> (Vec<&Place>, Vec<&Place>) {
    places.sort_by_key(|place| place.depth);
    let mut sound = HashSet::new();
    places.into_iter().partition(|place| {
        place.header.bases().iter().all(|base| sound.contains(base)) && sound.insert(place.header.hash)
    })
}

/// The packs that hold anything but sound blocks, a second copy included, and the small ones.
fn to_retire(store: &dyn Packs, source: &Reader, packs: &[PackId], sound: &[&Place]) -> Result<Vec<NewPack>> {
    let homes: HashMap<_, _> = sound.iter().map(|place| (place.header.hash, place.pack)).collect();
    let judged = parallel::map(packs.iter(), |&id| {
        let index = pack::load_index(store, id)?;
        let mut spare = index.iter().map(|(_, header)| &header.hash).collect::<Vec<_>>();
        spare.retain(|hash| homes.get(hash) != Some(&id));
        // A second copy may go only if the first is intact.
        let firsts = source.locate(spare.iter().copied().filter(|hash| homes.contains_key(hash)))?;
        Reader::batches(&firsts).into_iter().try_for_each(|batch| source.contents(batch).map(drop))?;
        Ok((NewPack { id, bytes: store.size(id)? }, !spare.is_empty()))
    })?;
    let is_small = |pack: &NewPack| pack.bytes < SMALL_PACK_BYTES;
    let join = judged.iter().filter(|(pack, _)| is_small(pack)).count() >= SMALL_PACKS_JOINED;
    Ok(judged
        .into_iter()
        .filter(|(pack, dirty)| *dirty || join && is_small(pack))
        .map(|(pack, _)| pack)
        .collect())
}

/// Writes new packs in which some blocks are as they were encoded, and others whole, so that they rest
/// on nothing.
pub(crate) fn transfer(
    store: &dyn Packs,
    source: &Reader,
    mut as_encoded: Vec<&Place>,
    whole: Vec<&Place>,
) -> Result<Vec<NewPack>> {
    let packer = Packer::new(store, &[])?;
    as_encoded.sort_by_key(|place| (place.pack, place.offset));
    parallel::map(Reader::batches(&as_encoded).into_iter(), |batch| {
        source.contents(batch)?;
        source.fetch(batch)?.into_iter().try_for_each(|block| packer.push(block))
    })?;
    parallel::map(Reader::batches(&whole).into_iter(), |batch| {
        source.contents(batch)?.iter().try_for_each(|content| packer.add(content).map(drop))
    })?;
    packer.flush()?;
    Ok(packer.into_packs())
}

struct Job<'a> {
    store: &'a dyn Packs,
    source: &'a Reader<'a>,
    /// The packs that stay.
    rest: Vec<PackId>,
    added: Vec<NewPack>,
}

impl Job<'_> {
    fn future(&self) -> Vec<PackId> {
        self.rest.iter().copied().chain(self.added.iter().map(|pack| pack.id)).collect()
    }

    fn transfer(&mut self, as_encoded: Vec<&Place>, whole: Vec<&Place>) -> Result<()> {
        transfer(self.store, self.source, as_encoded, whole).map(|packs| self.added.extend(packs))
    }

    /// Stores each tree that has lost its bases as a difference from the kept tree before it. What
    /// rested on that tree's blocks can then move as it is, so there is one round for each gap in history.
    fn encode_again(&mut self, kept: &[LiveRoot], mut loose: Vec<&Place>) -> Result<()> {
        let mut previous = Tree::default();
        for live in kept {
            if loose.is_empty() {
                break;
            }
            let (tree, blocks) = blocks_of(self.source, *live)?;
            let blocks: HashSet<_> = blocks.into_iter().collect();
            if loose.iter().any(|place| blocks.contains(&place.header.hash)) {
                let mut writer = Writer::new(self.store, &self.future())?;
                writer.follow(&previous);
                writer.copy(&tree.clone().without(live.erased), self.source)?;
                self.added.extend(writer.finish_listing(&tree)?);
                loose = self.settle(loose)?;
            }
            previous = tree;
        }
        Ok(())
    }

    /// Moves the loose blocks whose bases are stored by now, and returns those that are still lacking.
    fn settle<'p>(&mut self, mut loose: Vec<&'p Place>) -> Result<Vec<&'p Place>> {
        let future = Reader::open(self.store, &self.future())?;
        let stored = |hash: &Hash| future.locate([hash]).ok().map(|found| found[0].depth);
        loose.retain(|place| stored(&place.header.hash).is_none());
        let mut depths = HashMap::new();
        let (ready, lacking) = loose.into_iter().partition(|place| {
            let depth = place.header.bases().iter().try_fold(0, |depth: u8, base| {
                Some(depth.max(1 + stored(base).or_else(|| depths.get(base).copied())?))
            });
            let depth = depth.filter(|depth| *depth <= MAX_DEPTH);
            depths.extend(depth.map(|depth| (place.header.hash, depth)));
            depth.is_some()
        });
        self.transfer(ready, vec![])?;
        Ok(lacking)
    }
}
