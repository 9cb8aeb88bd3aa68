//! A dataset repository: its main line, which is kept, and branches, which are temporary.

use std::collections::{BTreeMap, BTreeSet};

use graven_values::{Error, Hash, Name, NewPack, PackId, Result, Stored};
use serde::{Deserialize, Serialize};

use crate::erasure::check_reason;

pub const MAIN: &str = "main";
/// Keeps an event well under the log's limit.
const ERASED_PER_EVENT: usize = 30_000;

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

pub enum DatasetCommand {
    /// Straight to main. Makes no version if nothing changed.
    Commit {
        tree: Stored,
        packs: Vec<NewPack>,
        message: String,
    },
    OpenBranch {
        branch: Name,
    },
    /// Makes no version if nothing changed.
    TempCommit {
        branch: Name,
        tree: Stored,
        beside: Beside,
        packs: Vec<NewPack>,
        message: String,
    },
    /// `tree` merges the branch's head into main, and rests on kept history and `packs` alone.
    Merge {
        branch: Name,
        tree: Stored,
        packs: Vec<NewPack>,
    },
    Discard {
        branch: Name,
        reason: String,
    },
    /// For good. Does nothing if the commit is pinned already.
    Pin {
        commit: Hash,
        reason: String,
    },
    Prune {
        commits: Vec<Hash>,
    },
    /// `added` holds all that is still needed of `retired`.
    Repack {
        added: Vec<NewPack>,
        retired: Vec<PackId>,
    },
    /// `added` holds all that is still needed of the branch's packs.
    RepackBranch {
        branch: Name,
        added: Vec<NewPack>,
    },
    /// `commits` are those that have any of the files.
    Erase {
        path: String,
        reason: String,
        files: Vec<Hash>,
        commits: Vec<Hash>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum DatasetEvent {
    DatasetCommitted {
        commit: Commit,
        added: Vec<NewPack>,
    },
    DatasetBranched {
        branch: Name,
        base: Option<Hash>,
    },
    DatasetTempCommitted {
        branch: Name,
        commit: Commit,
        beside: Beside,
        added: Vec<NewPack>,
    },
    /// `commit` is absent if the branch left main as it was.
    DatasetMerged {
        branch: Name,
        commit: Option<Commit>,
        added: Vec<NewPack>,
        retired: Vec<PackId>,
    },
    DatasetDiscarded {
        branch: Name,
        reason: String,
        retired: Vec<PackId>,
    },
    DatasetPinned {
        commit: Hash,
        reason: String,
    },
    DatasetPruned {
        commits: Vec<Hash>,
    },
    /// Earlier events go on naming the retired packs, whose live blocks are now in the dataset's others.
    DatasetRepacked {
        added: Vec<NewPack>,
        retired: Vec<PackId>,
    },
    DatasetBranchRepacked {
        branch: Name,
        added: Vec<NewPack>,
        retired: Vec<PackId>,
    },
    /// Files with these hashes count as absent from every tree whose packs are all older than this event.
    /// `heads` are the commits that had one, and at which main or a branch stood.
    DatasetErased {
        path: String,
        reason: String,
        files: Vec<Hash>,
        heads: Vec<Hash>,
    },
}

crate::aggregate!(Dataset, stream: "dataset" / Name, command: DatasetCommand, event: DatasetEvent);

impl Dataset {
    pub fn branch(&self, name: &Name) -> Result<&Branch> {
        self.branches.get(name).ok_or_else(|| {
            Error::not_found(format!("the dataset has no open branch \"{name}\""))
                .suggest(name, self.branches.keys())
        })
    }

    fn decide(&self, command: DatasetCommand) -> Result<Vec<DatasetEvent>> {
        let event = match command {
            DatasetCommand::Commit { tree, packs, message } => {
                self.check_packs([&tree], &[], &packs)?;
                if self.main.as_ref().is_some_and(|main| self.holds(main, &tree)) {
                    return Ok(vec![]);
                }
                DatasetEvent::DatasetCommitted {
                    commit: self.commit(MAIN, id_of(&self.main), tree, message),
                    added: packs,
                }
            }
            DatasetCommand::OpenBranch { branch } => {
                if *branch == *MAIN || self.branches.contains_key(&branch) {
                    return Err(Error::conflict(format!("the dataset has a branch \"{branch}\" already")));
                }
                DatasetEvent::DatasetBranched { branch, base: id_of(&self.main) }
            }
            DatasetCommand::TempCommit { branch, tree, beside, packs, message } => {
                let open = self.branch(&branch)?;
                self.check_packs([&tree].into_iter().chain(beside.trees()), &open.packs, &packs)?;
                let unchanged = open.head.as_ref().is_some_and(|head| self.holds(head, &tree))
                    && open.beside.roots() == beside.roots();
                if unchanged && packs.is_empty() {
                    return Ok(vec![]);
                }
                let commit = self.commit(&branch, id_of(&open.head), tree, message);
                DatasetEvent::DatasetTempCommitted { branch, commit, beside, added: packs }
            }
            DatasetCommand::Merge { branch, tree, packs } => {
                let open = self.branch(&branch)?;
                self.check_packs([&tree], &[], &packs)?;
                let changed = self.main.as_ref().is_none_or(|main| !self.holds(main, &tree));
                let message = open.head.as_ref().map_or_else(String::new, |head| head.message.clone());
                let commit = changed.then(|| self.commit(MAIN, id_of(&self.main), tree, message));
                DatasetEvent::DatasetMerged { branch, commit, added: packs, retired: open.packs.clone() }
            }
            DatasetCommand::Discard { branch, reason } => {
                let retired = self.branch(&branch)?.packs.clone();
                DatasetEvent::DatasetDiscarded { branch, reason, retired }
            }
            DatasetCommand::Pin { commit, reason } => return self.pin(commit, reason),
            DatasetCommand::Prune { commits } => return self.prune(commits),
            DatasetCommand::Repack { added, retired } => {
                if !self.keeps(&retired) {
                    return Err(Error::conflict("a pack to retire is not one of the dataset's"));
                }
                DatasetEvent::DatasetRepacked { added, retired }
            }
            DatasetCommand::RepackBranch { branch, added } => {
                let retired = self.branch(&branch)?.packs.clone();
                DatasetEvent::DatasetBranchRepacked { branch, added, retired }
            }
            DatasetCommand::Erase { path, reason, files, commits } => {
                return self.erase(&path, &reason, &files, commits);
            }
        };
        Ok(vec![event])
    }

    /// After an erasure an equal root is not enough: other packs mean that the files were stored anew.
    fn holds(&self, head: &Commit, tree: &Stored) -> bool {
        head.tree.root == tree.root && (!self.erased.contains(&head.id) || head.tree.packs == tree.packs)
    }

    fn erase(
        &self,
        path: &str,
        reason: &str,
        files: &[Hash],
        commits: Vec<Hash>,
    ) -> Result<Vec<DatasetEvent>> {
        check_reason(reason)?;
        let heads = self.branches.values().map(|branch| &branch.head).chain([&self.main]).filter_map(id_of);
        let heads: BTreeSet<_> = heads.filter(|id| commits.contains(id)).collect();
        let event = |files: &[Hash]| DatasetEvent::DatasetErased {
            path: path.to_owned(),
            reason: reason.to_owned(),
            files: files.to_vec(),
            heads: heads.iter().copied().collect(),
        };
        Ok(files.chunks(ERASED_PER_EVENT).map(event).collect())
    }

    /// Whether all of these are packs of kept history.
    pub fn keeps(&self, packs: &[PackId]) -> bool {
        packs.iter().all(|id| self.packs.contains(id))
    }

    fn pin(&self, commit: Hash, reason: String) -> Result<Vec<DatasetEvent>> {
        if self.pruned.contains(&commit) {
            return Err(was_pruned(&format!("version {}", commit.short())));
        }
        Ok(Vec::from_iter(
            (!self.pinned.contains(&commit)).then_some(DatasetEvent::DatasetPinned { commit, reason }),
        ))
    }

    fn prune(&self, mut commits: Vec<Hash>) -> Result<Vec<DatasetEvent>> {
        let bases = self.branches.values().filter_map(|branch| branch.base);
        let needed: BTreeSet<_> = bases.chain(id_of(&self.main)).collect();
        if let Some(id) = commits.iter().find(|id| needed.contains(id) || self.pinned.contains(id)) {
            return Err(Error::conflict(format!("version {} is in use, so it cannot be pruned", id.short())));
        }
        commits.retain(|id| !self.pruned.contains(id));
        Ok(Vec::from_iter((!commits.is_empty()).then_some(DatasetEvent::DatasetPruned { commits })))
    }

    /// A tree may rest on kept history and on its own branch, never on another's packs: so a
    /// discard can delete a branch's packs without looking at anything else.
    fn check_packs<'a>(
        &self,
        trees: impl IntoIterator<Item = &'a Stored>,
        own: &[PackId],
        new: &[NewPack],
    ) -> Result<()> {
        let allowed =
            |id: &PackId| self.packs.contains(id) || own.contains(id) || new.iter().any(|new| new.id == *id);
        match trees.into_iter().flat_map(|tree| &tree.packs).find(|id| !allowed(id)) {
            None => Ok(()),
            Some(id) => {
                Err(Error::conflict(format!("the commit rests on pack {id}, which this branch may not use"))
                    .hint("store the files again"))
            }
        }
    }

    fn commit(&self, branch: &str, parent: Option<Hash>, tree: Stored, message: String) -> Commit {
        // The count keeps ids apart when a branch's name and content come round again.
        let parent_text = parent.map_or_else(String::new, |id| id.to_string());
        let text = format!("{}\n{branch}\n{parent_text}\n{}\n{message}", self.commits, tree.root);
        Commit { id: Hash::of(text.as_bytes()), parent, tree, message }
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
