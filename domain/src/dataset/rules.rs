//! Which events a command leads to, if the dataset allows it.

use std::collections::BTreeSet;

use graven_values::{Error, Hash, NewPack, PackId, Result, Stored};

use super::{Commit, Dataset, DatasetCommand, DatasetEvent, MAIN, id_of, was_pruned};
use crate::erasure::{ERASED_PER_EVENT, check_reason};

impl Dataset {
    pub(super) fn decide(&self, command: DatasetCommand) -> Result<Vec<DatasetEvent>> {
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
}
