//! Frees what nothing names: the blocks of pruned versions, and uploads whose process died.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime};

use graven_blocks::{Live, LiveRoot, Reader, Repacked, repack, scrub};
use graven_domain::access::Role;
use graven_domain::dataset::{Dataset, DatasetCommand};
use graven_domain::pack::Owner;
use graven_projections::history::{History, LiveTree};
use graven_values::{Error, Hash, Name, NewPack, PackId, Result, Stored};

use crate::dataset::repository;
use crate::{Session, WriteOptions, pack};

#[derive(Default)]
pub struct Collected {
    /// The files that were deleted from the blob store.
    pub files: u64,
    /// What it shrank by.
    pub bytes: u64,
}

impl Session {
    /// Repacks one dataset or all. One that fails is left as it was, and reported after the others
    /// are done.
    pub fn collect(&self, dataset: Option<Name>, min_age: Duration) -> Result<Collected> {
        self.require(Role::Write)?;
        self.tidy()?;
        let datasets = self.one_or_all(dataset)?;
        let (mut deleted, mut written, mut failure) = (vec![], 0, None);
        for dataset in datasets {
            match self.repack(&dataset) {
                Ok(Repacked { added, retired }) => {
                    deleted.extend(retired.iter().map(|pack| pack.bytes));
                    written += added.iter().map(|pack| pack.bytes).sum::<u64>();
                }
                Err(error) => {
                    failure.get_or_insert(Error {
                        message: format!("cannot collect {dataset}: {error}"),
                        ..error
                    });
                }
            }
        }
        // This comes even after a failure, since on a full disk it makes the room to try again.
        self.app.sweep()?;
        self.finish_erasing_outputs()?;
        deleted.extend(self.free_uploads(min_age)?);
        let bytes = deleted.iter().sum::<u64>().saturating_sub(written);
        failure.map_or(Ok(Collected { files: deleted.len() as u64, bytes }), Err)
    }

    pub(crate) fn one_or_all(&self, dataset: Option<Name>) -> Result<Vec<Name>> {
        match dataset {
            Some(name) => Ok(vec![self.dataset(&name)?.name]),
            None => self.read(|db| db.dataset_names())?.iter().map(|name| name.parse()).collect(),
        }
    }

    /// Anything younger than `min_age` may belong to a commit in flight, and stays. Even so a pack is
    /// retired in the log first, so that a commit which comes later still is refused, never broken.
    fn free_uploads(&self, min_age: Duration) -> Result<Vec<u64>> {
        let before = SystemTime::now().checked_sub(min_age).unwrap_or(SystemTime::UNIX_EPOCH);
        let unowned = |packs: &[_]| self.read(|db| db.unowned(packs));
        let found = unowned(&self.app.blobs.packs_from_before(before)?)?;
        self.abandon(&found)?;
        // A commit may have claimed some in between. The others are retired by now, if they were not already.
        let freed = unowned(&found)?;
        freed.iter().try_for_each(|pack| self.app.blobs.delete(pack.id))?;
        Ok([freed.iter().map(|pack| pack.bytes).collect(), self.app.blobs.delete_unfinished(before)?]
            .concat())
    }

    /// After an erasure the branches come first, since the repository keeps whatever they rest on.
    pub(crate) fn repack(&self, dataset: &Name) -> Result<Repacked> {
        let mut done = vec![];
        if self.read(|db| db.erasure_count(dataset))? > 0 {
            for branch in self.history(dataset)?.1.branches.keys() {
                done.push(self.scrub(dataset, branch)?);
            }
        }
        done.push(self.repack_repository(dataset)?);
        let (added, retired): (Vec<_>, Vec<_>) = done.into_iter().map(|one| (one.added, one.retired)).unzip();
        Ok(Repacked { added: added.concat(), retired: retired.concat() })
    }

    fn scrub(&self, dataset: &Name, branch: &Name) -> Result<Repacked> {
        self.rewriting(std::slice::from_ref(dataset), |store| {
            let (revision, history) = self.history(dataset)?;
            let own = history.branches.get(branch).map_or(&[][..], Vec::as_slice);
            let trees = history.live.iter().filter(|tree| tree.own.iter().any(|id| own.contains(id)));
            let trees: Vec<_> = trees.map(root_of).collect();
            let repacked = scrub(store, (&history.packs, &live_in(&history).kept), (own, &trees))?;
            if repacked.retired.is_empty() {
                return Ok(Some(repacked));
            }
            let (dataset, branch, added, own) =
                (dataset.clone(), branch.clone(), repacked.added.clone(), own.to_vec());
            let appended = self.append(&WriteOptions::default(), move |tx| {
                if tx.state::<Dataset>(&dataset)?.revision != revision {
                    return Ok(());
                }
                let command = DatasetCommand::RepackBranch { branch: branch.clone(), added: added.clone() };
                tx.execute::<Dataset>(&dataset, command)?;
                pack::add(tx, &Owner::Branch { dataset, branch }, &added)?;
                pack::retire(tx, &own)
            })?;
            Ok((!appended.records.is_empty()).then_some(repacked))
        })
    }

    fn repack_repository(&self, dataset: &Name) -> Result<Repacked> {
        self.rewriting(std::slice::from_ref(dataset), |store| {
            let (_, history) = self.history(dataset)?;
            let repacked = repack(store, &history.packs, &live_in(&history))?;
            let done = repacked.retired.is_empty() || self.swap(dataset, &repacked)?;
            Ok(done.then_some(repacked))
        })
    }

    /// Puts the new packs in the place of the old, once it has seen that every live tree is whole
    /// without those. Fails if something has come meanwhile to need a block that would go, and answers
    /// false if another collection was first.
    fn swap(&self, dataset: &Name, Repacked { added, retired }: &Repacked) -> Result<bool> {
        let retired: Vec<_> = retired.iter().map(|pack| pack.id).collect();
        let mut whole = HashSet::new();
        loop {
            let (revision, history) = self.history(dataset)?;
            if retired.iter().any(|id| history.packs.binary_search(id).is_err()) {
                return Ok(false);
            }
            self.check_without(&history, &retired, added, &mut whole)?;
            let (name, added, retired) = (dataset.clone(), added.clone(), retired.clone());
            let appended = self.append(&WriteOptions::default(), move |tx| {
                if tx.state::<Dataset>(&name)?.revision != revision {
                    return Ok(());
                }
                let command = DatasetCommand::Repack { added: added.clone(), retired: retired.clone() };
                tx.execute::<Dataset>(&name, command)?;
                pack::add(tx, &repository(&name), &added)?;
                pack::retire(tx, &retired)
            })?;
            if !appended.records.is_empty() {
                return Ok(true);
            }
        }
    }

    /// `whole` holds the trees that were checked before, so that catching up with commits is quick.
    fn check_without(
        &self,
        history: &History,
        retired: &[PackId],
        added: &[NewPack],
        whole: &mut HashSet<((Hash, usize), Vec<PackId>)>,
    ) -> Result<()> {
        let mut future =
            BTreeSet::from_iter(history.packs.iter().copied().chain(added.iter().map(|pack| pack.id)));
        retired.iter().for_each(|id| _ = future.remove(id));
        let reader = Reader::open(self, &Vec::from_iter(future.clone()))?;
        for live in history.live.iter().filter(|live| whole.insert((live.content(), live.own.clone()))) {
            let packs = BTreeSet::from_iter(future.iter().chain(&live.own).copied()).into_iter().collect();
            reader.check_without(&Stored { packs, ..live.tree.clone() }, &live.erased)?;
        }
        Ok(())
    }
}

fn root_of(tree: &LiveTree) -> LiveRoot<'_> {
    LiveRoot { root: tree.tree.root, erased: &tree.erased }
}

fn live_in(history: &History) -> Live<'_> {
    let (kept, branches): (Vec<_>, Vec<_>) = history.live.iter().partition(|tree| tree.own.is_empty());
    Live {
        kept: kept.into_iter().map(root_of).collect(),
        branches: branches.into_iter().map(|tree| (root_of(tree), &tree.tree.packs[..])).collect(),
    }
}
