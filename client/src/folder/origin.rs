//! Where a folder came from, and so which of a branch's changes it has never seen.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;

use graven_blocks::Tree;
use graven_domain::dataset::MAIN;
use graven_values::{Error, Hash, Name, Result, Stored};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Folder, found};
use crate::Client;
use crate::dataset::Commit;
use crate::wire::FILES;

/// The version that a folder was last committed as or checked out from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub dataset: Name,
    pub commit: Hash,
    /// The head of the branch at that time, if the user chose an older version on purpose.
    pub(super) instead_of: Option<Hash>,
    /// Where the commit has others' changes, which the folder did not have.
    pub(super) lacks: Vec<OsString>,
}

impl Origin {
    pub(super) fn at(commit: &Commit) -> Self {
        Self { dataset: commit.dataset.clone(), commit: commit.commit, instead_of: None, lacks: Vec::new() }
    }
}

impl Client {
    /// What the folder held at its origin, less what has been erased from that version since.
    pub(super) fn marked(&self, folder: &Folder) -> Result<Tree> {
        let marked = folder.working.marked()?;
        let Some(origin) = folder.origin() else { return Ok(marked) };
        // Not `commit`, which refuses one that was pruned or merged.
        let query = format!("query($version: String!) {{ commit(version: $version) {{ tree {FILES} }} }}");
        let version = json!({"version": format!("{}@{}", origin.dataset, origin.commit)});
        match found(self.ask::<Stored>(&query, version, "/commit/tree"))? {
            Some(stored) => Ok(marked.without(&self.erased_in(&stored)?)),
            None => Ok(marked),
        }
    }

    /// What the folder last knew of the line that ends in `head`, if it came from that line.
    pub(super) fn base(&self, folder: &Folder, head: &Commit) -> Result<Option<Tree>> {
        let Some(origin) = folder.origin().filter(|origin| origin.dataset == head.dataset) else {
            return Ok(None);
        };
        let seen = origin.instead_of.unwrap_or(origin.commit);
        let Some(shared) = self.shared(seen, head)? else { return Ok(None) };
        let marked = self.marked(folder)?;
        if shared == Some(origin.commit) && origin.instead_of.is_none() {
            return Ok(Some(marked));
        }
        let tree =
            shared.map_or(Ok(Some(Tree::default())), |commit| self.kept_tree(&head.dataset, commit))?;
        let tree = tree.ok_or_else(|| {
            let (path, dataset) = (folder.path().display(), &head.dataset);
            Error::conflict(format!("the version of {dataset} that {path} came from is no longer stored"))
                .hint("check out into a new folder and make the change there, or replace the newest with --force")
        })?;
        let lacks: HashSet<_> = origin.lacks.iter().map(OsString::as_os_str).collect();
        let own = marked.only(|path, _| lacks.contains(path.as_os_str()));
        Ok(Some(tree.only(|path, _| !lacks.contains(path.as_os_str())).overlaid(&own)))
    }

    /// The last commit on the way to `seen` that `head` includes. `Some(None)` if the way began before
    /// main had a commit, and `None` if `head` is on a branch that has nothing to do with `seen`.
    fn shared(&self, seen: Hash, head: &Commit) -> Result<Option<Option<Hash>>> {
        if seen == head.commit {
            return Ok(Some(Some(seen)));
        }
        let commits = self.commits(&head.dataset, None)?;
        let commits: HashMap<_, _> = commits.iter().map(|commit| (commit.commit, commit)).collect();
        let Some(&last) = commits.get(&seen) else { return Ok(None) };
        if *head.branch != *MAIN {
            let is_on_it = last.branch == head.branch && last.temporary.as_deref() == Some("open");
            return Ok(is_on_it.then_some(Some(seen)));
        }
        let mut way = std::iter::successors(Some(last), |commit| commits.get(&commit.parent?).copied());
        let included = way.find(|commit| commit.temporary.as_deref().is_none_or(|fate| fate == "merged"));
        Ok(Some(included.map(|commit| commit.commit)))
    }
}
