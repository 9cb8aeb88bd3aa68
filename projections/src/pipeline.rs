//! Executions. The read model is the state machine's own state, with times added.

use cqrs_es::Aggregate;
use graven_domain::Record;
use graven_domain::pipeline::{Execution, ExecutionEvent};
use graven_values::ExecutionId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE executions (position INTEGER PRIMARY KEY, id TEXT UNIQUE, open INTEGER, doc TEXT NOT NULL);
    CREATE INDEX open_executions ON executions (open) WHERE open;";

#[derive(Debug, Serialize, Deserialize)]
pub struct ExecutionView {
    pub id: ExecutionId,
    pub state: Execution,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

pub(crate) fn project(db: &Db, record: &Record, id: ExecutionId, event: ExecutionEvent) -> Result<()> {
    let new = || ExecutionView { id, state: Execution::default(), started: record.time, ended: None };
    let mut view = db.execution(id)?.unwrap_or_else(new);
    if let ExecutionEvent::ExecutionFinished { .. } = event {
        view.ended = Some(record.time);
    }
    view.state.apply(event);
    let sql =
        "INSERT INTO executions VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET open = ?3, doc = ?4";
    db.write(sql, (int(record.position.0), id.to_string(), view.ended.is_none(), json(&view)?))
}

impl Db {
    pub fn execution(&self, id: ExecutionId) -> Result<Option<ExecutionView>> {
        self.doc("SELECT doc FROM executions WHERE id = ?", [id.to_string()])
    }

    pub fn executions(&self, slice: Slice) -> Result<Page<ExecutionView>> {
        Selection::of("executions").docs(self, slice)
    }

    pub fn open_executions(&self) -> Result<Vec<ExecutionView>> {
        self.docs("SELECT doc FROM executions WHERE open", [])
    }
}
