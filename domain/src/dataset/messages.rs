//! What can be asked of a dataset, and what happens to one.

use graven_values::{Hash, Name, NewPack, PackId, Stored};
use serde::{Deserialize, Serialize};

use super::{Beside, Commit};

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
