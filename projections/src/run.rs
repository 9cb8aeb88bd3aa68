//! Runs, with the summaries of their metrics.

use std::collections::BTreeMap;

use graven_domain::job::ProcessReport;
use graven_domain::metric::Metrics;
use graven_domain::run::{RunEvent, RunStatus, Setup, Subject, Tags};
use graven_domain::{Position, Record};
use graven_values::{ExecutionId, Name, Params, RunId, Stored, WorkerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::metric::Summary;
use crate::page::{Page, Selection, Slice};
use crate::pending::Pending;
use crate::search::{Fields, Search};
use crate::{attachment, leaderboard, metric, prune};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY, id TEXT UNIQUE, study TEXT, execution TEXT, status TEXT NOT NULL,
        doc TEXT NOT NULL
    );
    CREATE INDEX runs_by_study ON runs (study) WHERE study IS NOT NULL;
    CREATE INDEX runs_by_execution ON runs (execution) WHERE execution IS NOT NULL;
    CREATE INDEX runs_by_status ON runs (status);";

const FIELDS: Fields =
    Fields { table: "runs", params: "$.params", metrics: "$.metrics", last: "value ->> 'last'" };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunView {
    pub id: RunId,
    pub subject: Subject,
    pub params: Params,
    pub status: RunStatus,
    pub reason: Option<String>,
    pub attempt: u32,
    pub worker: WorkerId,
    /// When the latest attempt began.
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub metrics: BTreeMap<String, Summary>,
    pub files: Option<Stored>,
    pub setup: Setup,
    pub process: Option<ProcessReport>,
    #[serde(default, skip_serializing_if = "Tags::is_empty")]
    pub tags: Tags,
}

impl RunView {
    pub fn last_values(&self) -> Metrics {
        self.metrics.iter().map(|(key, summary)| (key.clone(), summary.last)).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub study: Option<Name>,
    pub execution: Option<ExecutionId>,
    pub status: Option<RunStatus>,
    /// A script's own runs, by the name that it gave them.
    pub name: Option<Name>,
    /// Trials of any study that has used a version of this space.
    pub space: Option<Name>,
    pub search: Search,
}

pub(crate) fn project(
    db: &Db,
    pending: &mut Pending,
    record: &Record,
    id: RunId,
    event: RunEvent,
) -> Result<()> {
    if let RunEvent::RunStarted { subject, params, worker, setup } = event {
        let run = RunView {
            id,
            subject,
            params,
            status: RunStatus::Running,
            reason: None,
            attempt: 1,
            worker,
            started: setup.began.unwrap_or(record.time),
            ended: None,
            metrics: BTreeMap::new(),
            files: None,
            setup,
            process: None,
            tags: Tags::new(),
        };
        if let Subject::Trial { study, .. } = &run.subject {
            pending.count(study, run.status, 1);
        }
        pending.put_run(run, Some(record.position));
        return Ok(());
    }
    let (before, new) = pending.take_run(db, id)?;
    let status = before.status;
    let run = evolve(db, pending, record, before, event)?;
    if let (Subject::Trial { study, number, .. }, true) = (&run.subject, run.status != status) {
        pending.count(study, status, -1);
        pending.count(study, run.status, 1);
        if run.status == RunStatus::Completed {
            leaderboard::enter(db, study, *number, &run)?;
        }
    }
    pending.put_run(run, new);
    Ok(())
}

/// `new` is the position at which it started, if it has no row yet.
pub(crate) fn save(db: &Db, run: &RunView, new: Option<Position>) -> Result<()> {
    let (id, status, doc) = (run.id.to_string(), <&str>::from(run.status), json(run)?);
    let Some(position) = new else {
        return db.write("UPDATE runs SET status = ?, doc = ? WHERE id = ?", (status, doc, id));
    };
    let (study, execution) = match &run.subject {
        Subject::Trial { study, .. } => (Some(&**study), None),
        Subject::Script { .. } => (None, None),
        Subject::Step { execution, .. } => (None, Some(execution.to_string())),
    };
    db.write(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)",
        (int(position.0), id, study, execution, status, doc),
    )
}

fn evolve(
    db: &Db,
    pending: &mut Pending,
    record: &Record,
    mut run: RunView,
    event: RunEvent,
) -> Result<RunView> {
    Ok(match event {
        RunEvent::RunStarted { .. } => run,
        RunEvent::MetricReported { segments, .. } => {
            metric::keep(db, record, run.id, &segments)?;
            if let Subject::Trial { study, .. } = &run.subject {
                prune::note(db, record, pending.study(db, study)?, run.id, &segments)?;
            }
            segments
                .iter()
                .for_each(|segment| run.metrics.entry(segment.key.clone()).or_default().add(segment));
            run
        }
        RunEvent::AttemptLost { reason, .. } => {
            RunView { status: RunStatus::Waiting, reason: Some(reason), ..run }
        }
        RunEvent::RunRetried { attempt, worker, setup } => {
            metric::forget(db, run.id)?;
            prune::forget(db, run.id)?;
            RunView {
                status: RunStatus::Running,
                reason: None,
                attempt,
                worker,
                setup,
                started: record.time,
                metrics: BTreeMap::new(),
                ..run
            }
        }
        RunEvent::RunFinished { outcome, files, process, time, .. } => {
            let (status, reason) = (outcome.status(), outcome.reason().map(str::to_owned));
            RunView { status, reason, ended: Some(time.unwrap_or(record.time)), files, process, ..run }
        }
        RunEvent::RunDescribed { description, .. } => {
            description.apply(&mut run.params);
            run.tags.extend(description.tags);
            run
        }
        RunEvent::FilesAttached { attachment, .. } => {
            attachment::keep(db, run.id, &attachment).map(|()| run)?
        }
        RunEvent::AttemptRevived { worker, .. } => {
            RunView { status: RunStatus::Running, reason: None, ended: None, worker, ..run }
        }
        RunEvent::RunFilesDropped { .. } => RunView { files: None, ..run },
    })
}

impl Db {
    pub fn run(&self, id: RunId) -> Result<Option<RunView>> {
        self.doc("SELECT doc FROM runs WHERE id = ?", [id.to_string()])
    }

    pub fn runs(&self, filter: &RunFilter, slice: Slice) -> Result<Page<RunView>> {
        let selection = Selection::of("runs").equal("study", filter.study.as_ref());
        let mut selection = selection.equal("execution", filter.execution).equal("status", filter.status);
        if let Some(space) = &filter.space {
            let space = selection.bind(space.to_string());
            selection.require(format!("study IN (SELECT study FROM study_spaces WHERE space = {space})"));
        }
        if let Some(name) = &filter.name {
            let name = selection.bind(name.to_string());
            selection.require(format!(
                "study IS NULL AND execution IS NULL AND doc ->> '$.subject.name' = {name}"
            ));
        }
        filter.search.apply(self, selection, &FIELDS, slice)?.docs(self, slice)
    }

    /// At most `most` of a study's completed trials, drawn evenly by a multiplicative hash of their positions.
    pub fn some_completed(&self, study: &Name, most: usize) -> Result<Vec<RunView>> {
        let sql = "SELECT doc FROM runs WHERE position IN (
            SELECT position FROM runs WHERE study = ? AND status = ?
            ORDER BY position * 2654435761 % 4294967296 LIMIT ?) ORDER BY position";
        self.docs(sql, (&**study, <&str>::from(RunStatus::Completed), int(most as u64)))
    }

    pub fn running_runs(&self) -> Result<Vec<RunView>> {
        self.docs("SELECT doc FROM runs WHERE status = ?", [<&str>::from(RunStatus::Running)])
    }
}
