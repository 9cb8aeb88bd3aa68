//! Executions. The read model is the state machine's own state, with times added.

use cqrs_es::Aggregate;
use graven_domain::Record;
use graven_domain::pipeline::{Ending, Execution, ExecutionEvent};
use graven_values::{ExecutionId, Name, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE executions (position INTEGER PRIMARY KEY, id TEXT UNIQUE, pipeline TEXT, open INTEGER, doc TEXT NOT NULL);
    CREATE TABLE taken_input (pipeline TEXT, position INTEGER, list TEXT NOT NULL, PRIMARY KEY (pipeline, position)) WITHOUT ROWID;
    CREATE INDEX executions_by_pipeline ON executions (pipeline);
    CREATE INDEX open_executions ON executions (open) WHERE open;";

#[derive(Debug, Serialize, Deserialize)]
pub struct ExecutionView {
    pub id: ExecutionId,
    pub state: Execution,
    /// Of its stream.
    pub version: u64,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

pub(crate) fn project(db: &Db, record: &Record, id: ExecutionId, event: ExecutionEvent) -> Result<()> {
    let new =
        || ExecutionView { id, state: Execution::default(), version: 0, started: record.time, ended: None };
    let (mut view, position) = (db.execution(id)?.unwrap_or_else(new), int(record.position.0));
    view.state.apply(event);
    let progress = view.state.progress()?;
    let name = &*progress.plan.name;
    if let Some(Ending::Kept { commit: Some(_), .. }) = progress.ending
        && let Some(list) = progress.intake.as_ref().and_then(|intake| intake.list.as_ref())
    {
        db.write("INSERT INTO taken_input VALUES (?, ?, ?)", (name, position, json(list)?))?;
    }
    (view.version, view.ended) = (record.version, progress.ending.is_some().then_some(record.time));
    let sql = "INSERT INTO executions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET open = ?4, doc = ?5";
    db.write(sql, (position, id.to_string(), name, view.ended.is_none(), json(&view)?))
}

impl Db {
    pub fn execution(&self, id: ExecutionId) -> Result<Option<ExecutionView>> {
        self.doc("SELECT doc FROM executions WHERE id = ?", [id.to_string()])
    }

    pub fn executions(&self, pipeline: Option<&Name>, slice: Slice) -> Result<Page<ExecutionView>> {
        Selection::of("executions").equal("pipeline", pipeline).docs(self, slice)
    }

    /// The lists of the input files that the pipeline's merged executions took in.
    pub fn taken_input(&self, pipeline: &Name) -> Result<Vec<Stored>> {
        self.docs("SELECT list FROM taken_input WHERE pipeline = ? ORDER BY position", [&**pipeline])
    }

    pub fn open_executions(&self) -> Result<Vec<ExecutionView>> {
        self.docs("SELECT doc FROM executions WHERE open", [])
    }
}
