//! Runs, with the summaries of their metrics.

use std::collections::BTreeMap;

use graven_domain::Record;
use graven_domain::run::{RunEvent, RunStatus, Subject};
use graven_values::{ExecutionId, Name, Params, RunId, Stored, WorkerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made};
use crate::metric::Summary;
use crate::page::{Page, Selection, Slice};
use crate::{leaderboard, metric};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE runs (
        position INTEGER PRIMARY KEY, id TEXT UNIQUE, study TEXT, execution TEXT, status TEXT NOT NULL,
        doc TEXT NOT NULL
    );
    CREATE INDEX runs_by_study ON runs (study) WHERE study IS NOT NULL;
    CREATE INDEX runs_by_execution ON runs (execution) WHERE execution IS NOT NULL;
    CREATE INDEX runs_by_status ON runs (status);";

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
}

#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub study: Option<Name>,
    pub execution: Option<ExecutionId>,
    pub status: Option<RunStatus>,
}

pub(crate) fn project(db: &Db, record: &Record, id: RunId, event: RunEvent) -> Result<()> {
    if let RunEvent::RunStarted { subject, params, worker } = event {
        return insert(db, record, id, subject, params, worker);
    }
    let mut run = made(db.run(id)?)?;
    match event {
        RunEvent::RunStarted { .. } => {}
        RunEvent::MetricReported { segments, .. } => {
            metric::keep(db, record, id, &segments)?;
            segments
                .iter()
                .for_each(|segment| run.metrics.entry(segment.key.clone()).or_default().add(segment));
        }
        RunEvent::AttemptLost { .. } => run.status = RunStatus::Waiting,
        RunEvent::RunRetried { attempt, worker } => {
            metric::forget(db, id)?;
            let (status, started, metrics) = (RunStatus::Running, record.time, BTreeMap::new());
            run = RunView { status, attempt, worker, started, metrics, ..run };
        }
        RunEvent::RunFinished { outcome, files, .. } => {
            let (status, reason) = (outcome.status(), outcome.reason().map(str::to_owned));
            run = RunView { status, reason, ended: Some(record.time), files, ..run };
            if let (Subject::Trial { study, number, .. }, RunStatus::Completed) = (&run.subject, status) {
                leaderboard::enter(db, study, *number, &run)?;
            }
        }
        RunEvent::RunFilesDropped { .. } => run.files = None,
    }
    db.write(
        "UPDATE runs SET status = ?, doc = ? WHERE id = ?",
        (<&str>::from(run.status), json(&run)?, id.to_string()),
    )
}

fn insert(
    db: &Db,
    record: &Record,
    id: RunId,
    subject: Subject,
    params: Params,
    worker: WorkerId,
) -> Result<()> {
    let (study, execution) = match &subject {
        Subject::Trial { study, .. } => (Some(study.to_string()), None),
        Subject::Step { execution, .. } => (None, Some(execution.to_string())),
    };
    let run = RunView {
        id,
        subject,
        params,
        status: RunStatus::Running,
        reason: None,
        attempt: 1,
        worker,
        started: record.time,
        ended: None,
        metrics: BTreeMap::new(),
        files: None,
    };
    let row =
        (int(record.position.0), id.to_string(), study, execution, <&str>::from(run.status), json(&run)?);
    db.write("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)", row)
}

impl Db {
    pub fn run(&self, id: RunId) -> Result<Option<RunView>> {
        self.doc("SELECT doc FROM runs WHERE id = ?", [id.to_string()])
    }

    pub fn runs(&self, filter: &RunFilter, slice: Slice) -> Result<Page<RunView>> {
        let selection = Selection::of("runs").equal("study", filter.study.as_ref());
        selection.equal("execution", filter.execution).equal("status", filter.status).docs(self, slice)
    }

    pub fn running_runs(&self) -> Result<Vec<RunView>> {
        self.docs("SELECT doc FROM runs WHERE status = ?", [<&str>::from(RunStatus::Running)])
    }
}
