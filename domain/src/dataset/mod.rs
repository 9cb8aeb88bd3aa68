//! A dataset repository: its main line, which is kept, and branches, which are temporary.

mod messages;
mod rules;

use std::collections::{BTreeMap, BTreeSet};

use graven_values::{Error, Hash, Name, NewPack, PackId, Result, Stored};
use serde::{Deserialize, Serialize};

pub use self::messages::{DatasetCommand, DatasetEvent};

pub const MAIN: &str = "main";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: Hash,
    pub parent: Option<Hash>,
    pub tree: Stored,
    pub message: String,
}

/// What a temporary commit holds besides its files. None of it is ever merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Beside {
    /// Data to evaluate a model with. It is kept with a model that passes.
    pub evaluation: Option<Stored>,
    /// A pipeline's new raw files, as its steps have left them. They go with the branch.
    pub incoming: Option<Stored>,
}

impl Beside {
    pub fn trees(&self) -> impl Iterator<Item = &Stored> {
        self.evaluation.iter().chain(&self.incoming)
    }

    fn roots(&self) -> [Option<Hash>; 2] {
        [&self.evaluation, &self.incoming].map(|tree| tree.as_ref().map(|tree| tree.root))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Branch {
    base: Option<Hash>,
    /// Its last commit, which is where main stood until it has one.
    pub head: Option<Commit>,
    pub beside: Beside,
    pub packs: Vec<PackId>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dataset {
    /// How many events it has had.
    pub revision: u64,
    commits: u64,
    pub main: Option<Commit>,
    branches: BTreeMap<Name, Branch>,
    /// The packs of kept history.
    packs: BTreeSet<PackId>,
    pinned: BTreeSet<Hash>,
    pruned: BTreeSet<Hash>,
    /// How many `DatasetErased` events it has had.
    pub erasures: u64,
    /// The commits that lost files to an erasure while they were the head of a branch, or of main.
    erased: BTreeSet<Hash>,
}

crate::aggregate!(Dataset, stream: "dataset" / Name, command: DatasetCommand, event: DatasetEvent);

impl Dataset {
    pub fn branch(&self, name: &Name) -> Result<&Branch> {
        self.branches.get(name).ok_or_else(|| {
            Error::not_found(format!("the dataset has no open branch \"{name}\""))
                .suggest(name, self.branches.keys())
        })
    }

    /// Whether all of these are packs of kept history.
    pub fn keeps(&self, packs: &[PackId]) -> bool {
        packs.iter().all(|id| self.packs.contains(id))
    }

    fn keep(&mut self, commit: Option<Commit>, added: &[NewPack]) {
        self.commits += u64::from(commit.is_some());
        self.main = commit.or(self.main.take());
        self.packs.extend(added.iter().map(|pack| pack.id));
    }

    fn evolve(&mut self, event: DatasetEvent) {
        self.revision += 1;
        match event {
            DatasetEvent::DatasetCommitted { commit, added } => self.keep(Some(commit), &added),
            DatasetEvent::DatasetBranched { branch, base } => {
                self.branches.insert(branch, Branch { base, head: self.main.clone(), ..Branch::default() });
            }
            DatasetEvent::DatasetTempCommitted { branch, commit, beside, added } => {
                self.commits += 1;
                let open = self.branches.entry(branch).or_default();
                (open.head, open.beside) = (Some(commit), beside);
                open.packs.extend(added.iter().map(|pack| pack.id));
            }
            DatasetEvent::DatasetMerged { branch, commit, added, .. } => {
                self.keep(commit, &added);
                self.branches.remove(&branch);
            }
            DatasetEvent::DatasetDiscarded { branch, .. } => drop(self.branches.remove(&branch)),
            DatasetEvent::DatasetPinned { commit, .. } => drop(self.pinned.insert(commit)),
            DatasetEvent::DatasetPruned { commits } => self.pruned.extend(commits),
            DatasetEvent::DatasetRepacked { added, retired } => {
                self.keep(None, &added);
                retired.iter().for_each(|id| _ = self.packs.remove(id));
            }
            DatasetEvent::DatasetBranchRepacked { branch, added, .. } => {
                self.branches.entry(branch).or_default().packs = added.iter().map(|pack| pack.id).collect();
            }
            DatasetEvent::DatasetErased { heads, .. } => {
                self.erasures += 1;
                self.erased.extend(heads);
            }
        }
    }
}

pub fn was_pruned(version: &str) -> Error {
    Error::not_found(format!("{version} was pruned, so its files are gone"))
        .hint("use a version that `graven data log` does not mark as pruned")
}

pub fn id_of(commit: &Option<Commit>) -> Option<Hash> {
    commit.as_ref().map(|commit| commit.id)
}
