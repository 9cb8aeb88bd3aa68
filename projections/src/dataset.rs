//! Datasets, with their branches and commits.

use graven_domain::Record;
use graven_domain::dataset::{Beside, Commit, DatasetEvent, MAIN, was_pruned};
use graven_values::{Error, Hash, Name, NewPack, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made, number_at};
use crate::page::{Page, Selection, Slice};
use crate::{erasure, pack};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE datasets (position INTEGER PRIMARY KEY, name TEXT UNIQUE, revision INTEGER, doc TEXT NOT NULL);
    CREATE TABLE branches (position INTEGER PRIMARY KEY, dataset TEXT, name TEXT, doc TEXT NOT NULL);
    CREATE INDEX branches_by_name ON branches (dataset, name);
    CREATE TABLE commits (position INTEGER PRIMARY KEY, dataset TEXT, id TEXT, branch TEXT, doc TEXT NOT NULL);
    CREATE UNIQUE INDEX commits_by_id ON commits (dataset, id);
    CREATE INDEX commits_by_branch ON commits (dataset, branch);";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatasetView {
    pub name: Name,
    pub created: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum BranchStatus {
    Open,
    Merged,
    Discarded,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BranchView {
    pub dataset: Name,
    pub name: Name,
    pub status: BranchStatus,
    pub base: Option<Hash>,
    pub head: Option<Hash>,
    /// Why it was discarded.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitView {
    pub dataset: Name,
    pub branch: Name,
    pub commit: Commit,
    pub beside: Beside,
    /// What became of a temporary commit's branch. Its bytes are stored only while that is open.
    pub temporary: Option<BranchStatus>,
    /// Whether this version of main was given up.
    pub pruned: bool,
    /// What the blob store grew by.
    pub bytes_added: u64,
    pub time: Timestamp,
    pub actor: String,
}

impl CommitView {
    pub fn name(&self) -> String {
        format!("{}@{}", self.dataset, self.commit.id.short())
    }

    /// Its files, unless they were pruned or went with its branch.
    pub fn stored(&self) -> Result<&Stored, Error> {
        match self.temporary {
            _ if self.pruned => Err(was_pruned(&self.name())),
            None | Some(BranchStatus::Open) => Ok(&self.commit.tree),
            Some(fate) => {
                Err(Error::not_found(format!("{} was temporary, and its branch is {fate}", self.name()))
                    .hint("use a commit of main"))
            }
        }
    }
}

pub(crate) fn project(db: &Db, record: &Record, dataset: Name, event: DatasetEvent) -> Result<()> {
    let position = int(record.position.0);
    let view = |branch, commit, added: &[NewPack]| CommitView {
        dataset: dataset.clone(),
        branch,
        commit,
        beside: Beside::default(),
        temporary: None,
        pruned: false,
        bytes_added: added.iter().map(|pack| pack.bytes).sum(),
        time: record.time,
        actor: record.actor.clone(),
    };
    let insert = |commit: CommitView| {
        let row = (position, &*dataset, commit.commit.id.to_string(), &*commit.branch, json(&commit)?);
        db.write("INSERT INTO commits VALUES (?, ?, ?, ?, ?)", row)
    };
    let doc = json(&DatasetView { name: dataset.clone(), created: record.time })?;
    let sql = "INSERT INTO datasets VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO UPDATE SET revision = ?3";
    db.write(sql, (position, &*dataset, int(record.version), doc))?;
    match event {
        DatasetEvent::DatasetCommitted { commit, added } => {
            insert(view(Name::from_lossy(MAIN), commit, &added))
        }
        DatasetEvent::DatasetBranched { branch: name, base } => {
            let status = BranchStatus::Open;
            let branch =
                BranchView { dataset: dataset.clone(), name, status, base, head: base, reason: None };
            db.write(
                "INSERT INTO branches VALUES (?, ?, ?, ?)",
                (position, &*dataset, &*branch.name, json(&branch)?),
            )
        }
        DatasetEvent::DatasetTempCommitted { branch, commit, beside, added } => {
            update(db, &BranchView { head: Some(commit.id), ..made(db.branch(&dataset, &branch)?)? })?;
            insert(CommitView { beside, temporary: Some(BranchStatus::Open), ..view(branch, commit, &added) })
        }
        DatasetEvent::DatasetMerged { branch, commit, added, .. } => {
            close(db, &dataset, &branch, BranchStatus::Merged, None)?;
            commit.map_or(Ok(()), |commit| insert(view(Name::from_lossy(MAIN), commit, &added)))
        }
        DatasetEvent::DatasetDiscarded { branch, reason, .. } => {
            close(db, &dataset, &branch, BranchStatus::Discarded, Some(reason))
        }
        DatasetEvent::DatasetPruned { commits } => commits.iter().try_for_each(|id| {
            let found = made(db.commits_beginning(&dataset, &id.to_string())?.pop())?;
            save(db, &CommitView { pruned: true, ..found })
        }),
        DatasetEvent::DatasetErased { reason, files, .. } => {
            erasure::project_files(db, record, &dataset, reason, files)
        }
        DatasetEvent::DatasetBranchRepacked { branch, retired, .. } => {
            pack::rewritten(db, &dataset, &branch, &retired)
        }
        DatasetEvent::DatasetPinned { .. } | DatasetEvent::DatasetRepacked { .. } => Ok(()),
    }
}

/// A branch's name may come round again. The newest row is the one that can be open.
fn update(db: &Db, branch: &BranchView) -> Result<()> {
    let sql = "UPDATE branches SET doc = ? WHERE position = (SELECT max(position) FROM branches WHERE dataset = ? AND name = ?)";
    db.write(sql, (json(branch)?, &*branch.dataset, &*branch.name))
}

fn close(db: &Db, dataset: &Name, branch: &Name, status: BranchStatus, reason: Option<String>) -> Result<()> {
    update(db, &BranchView { status, reason, ..made(db.branch(dataset, branch)?)? })?;
    pack::close_branch(db, dataset, branch)?;
    let commits = db.commits_on(dataset, branch)?.into_iter();
    commits
        .filter(|commit| commit.temporary == Some(BranchStatus::Open))
        .try_for_each(|commit| save(db, &CommitView { temporary: Some(status), ..commit }))
}

fn save(db: &Db, view: &CommitView) -> Result<()> {
    let row = (json(view)?, &*view.dataset, view.commit.id.to_string());
    db.write("UPDATE commits SET doc = ? WHERE dataset = ? AND id = ?", row)
}

impl Db {
    pub fn dataset(&self, name: &Name) -> Result<Option<DatasetView>> {
        self.doc("SELECT doc FROM datasets WHERE name = ?", [&**name])
    }

    /// How many events the dataset has had.
    pub fn dataset_revision(&self, name: &Name) -> Result<u64> {
        let sql = "SELECT revision FROM datasets WHERE name = ?";
        Ok(self.rows(sql, [&**name], |row| number_at(row, 0))?.pop().unwrap_or(0))
    }

    /// Oldest first, of every branch that has had this name.
    pub(crate) fn commits_on(&self, dataset: &Name, branch: &str) -> Result<Vec<CommitView>> {
        self.docs(
            "SELECT doc FROM commits WHERE dataset = ? AND branch = ? ORDER BY position",
            (&**dataset, branch),
        )
    }

    pub fn dataset_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM datasets ORDER BY name", [])
    }

    pub fn datasets(&self, slice: Slice) -> Result<Page<DatasetView>> {
        Selection::of("datasets").docs(self, slice)
    }

    pub fn branch(&self, dataset: &Name, name: &Name) -> Result<Option<BranchView>> {
        let sql = "SELECT doc FROM branches WHERE dataset = ? AND name = ? ORDER BY position DESC";
        self.doc(sql, (&**dataset, &**name))
    }

    pub fn branches(&self, dataset: &Name, slice: Slice) -> Result<Page<BranchView>> {
        Selection::of("branches").equal("dataset", Some(dataset)).docs(self, slice)
    }

    pub fn main(&self, dataset: &Name) -> Result<Option<CommitView>> {
        self.doc(
            "SELECT doc FROM commits WHERE dataset = ? AND branch = ? ORDER BY position DESC",
            (&**dataset, MAIN),
        )
    }

    /// Up to two commits whose ids begin so: two mean that the prefix is too short.
    pub fn commits_beginning(&self, dataset: &Name, prefix: &str) -> Result<Vec<CommitView>> {
        let sql = "SELECT doc FROM commits WHERE dataset = ?1 AND id >= ?2 AND id < ?2 || 'g' LIMIT 2";
        self.docs(sql, (&**dataset, prefix))
    }

    /// With no branch, the commits of them all.
    pub fn commits(&self, dataset: &Name, branch: Option<&Name>, slice: Slice) -> Result<Page<CommitView>> {
        Selection::of("commits").equal("dataset", Some(dataset)).equal("branch", branch).docs(self, slice)
    }
}
