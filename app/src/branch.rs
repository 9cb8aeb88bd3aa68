//! Users' own branches of a dataset: committing to one, and merging or discarding it.

use graven_domain::dataset::{Beside, Dataset, DatasetCommand, DatasetEvent, MAIN};
use graven_domain::pack::Owner;
use graven_domain::{Event, Position};
use graven_projections::dataset::CommitView;
use graven_store::Appended;
use graven_values::{Error, Name, NewPack, Result, Stored};

use crate::session::find;
use crate::{Session, WriteOptions, Written, dataset, pack};

pub struct TempCommit {
    pub dataset: Name,
    pub branch: Name,
    pub tree: Stored,
    pub beside: Beside,
    pub message: String,
}

/// Whether a commit was made, and where the branch stands afterwards.
pub type Committed = Written<(bool, CommitView)>;

impl Session {
    /// Opens the branch from main if it is not open.
    pub fn commit_to_branch(&self, commit: TempCommit, options: WriteOptions) -> Result<Committed> {
        match self.check_not_executions(&commit.dataset, &commit.branch) {
            Ok(()) => self.temp_commit(commit, true, options),
            Err(refusal) => self.abandon_if_failed(&self.uploaded_for(&commit)?, Err(refusal)),
        }
    }

    fn uploaded_for(&self, commit: &TempCommit) -> Result<Vec<NewPack>> {
        let known = self.usable_packs(&commit.dataset, &commit.branch)?;
        self.uploaded([&commit.tree].into_iter().chain(commit.beside.trees()), &known)
    }

    pub(crate) fn temp_commit(
        &self,
        commit: TempCommit,
        may_open: bool,
        options: WriteOptions,
    ) -> Result<Committed> {
        let packs = self.uploaded_for(&commit)?;
        let TempCommit { dataset, branch, tree, beside, message } = commit;
        let (name, own, added) = (dataset.clone(), branch.clone(), packs.clone());
        let appended = self.append(&options, move |tx| {
            if may_open && tx.state::<Dataset>(&name)?.branch(&own).is_err() {
                tx.execute::<Dataset>(&name, DatasetCommand::OpenBranch { branch: own.clone() })?;
            }
            pack::add(tx, &Owner::Branch { dataset: name.clone(), branch: own.clone() }, &added)?;
            let commit = DatasetCommand::TempCommit { branch: own, tree, beside, packs: added, message };
            tx.execute::<Dataset>(&name, commit).map(drop)
        });
        self.committed(&self.abandon_if_failed(&packs, appended)?, &dataset, &branch)
    }

    pub(crate) fn committed(&self, appended: &Appended, dataset: &Name, branch: &str) -> Result<Committed> {
        let made = find(appended, |event| match event {
            Event::Dataset(
                _,
                DatasetEvent::DatasetCommitted { commit, .. }
                | DatasetEvent::DatasetTempCommitted { commit, .. },
            ) => Some(commit),
            Event::Dataset(_, DatasetEvent::DatasetMerged { commit, .. }) => commit,
            _ => None,
        })?;
        let made = made.map(|commit| commit.id.to_string());
        let commit = self.read(|db| dataset::resolve(db, dataset, made.as_deref().unwrap_or(branch)))?;
        Ok(Written { position: appended.position, value: (made.is_some(), commit) })
    }

    /// Changes that main has had meanwhile are kept. If they clash with the branch's, so is the branch.
    pub fn merge_branch(&self, name: Name, branch: Name, options: WriteOptions) -> Result<Committed> {
        self.check_users_own(&name, &branch)?;
        let appended = match self.repeated(&options)? {
            Some(first) => first,
            None => self.merge(std::slice::from_ref(&name), &branch, None, &options, |tx, merges| {
                merges.iter().try_for_each(|merge| merge.commit(tx).map(drop))
            })?,
        };
        self.committed(&appended, &name, MAIN)
    }

    /// Deletes all that only this branch has stored.
    pub fn discard_branch(&self, name: Name, branch: Name, options: WriteOptions) -> Result<Position> {
        self.check_users_own(&name, &branch)?;
        Ok(self
            .append(&options, move |tx| dataset::discard(tx, &name, branch, "a user discarded it"))?
            .position)
    }

    fn check_users_own(&self, name: &Name, branch: &Name) -> Result<()> {
        self.dataset(name)?;
        self.check_not_executions(name, branch)
    }

    fn check_not_executions(&self, name: &Name, branch: &Name) -> Result<()> {
        match branch.parse() {
            Ok(id) if self.read(|db| db.execution(id))?.is_some() => {
                Err(Error::conflict(format!("{name}@{branch} is an execution's branch"))
                    .hint(format!("its gate merges or discards it; see `graven pipeline show {id}`")))
            }
            _ => Ok(()),
        }
    }
}
