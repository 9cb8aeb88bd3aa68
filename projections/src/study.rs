//! Studies, and how many of their trials are in each state.

use graven_domain::Record;
use graven_domain::run::RunStatus;
use graven_domain::study::{StudyEvent, StudyPlan};
use graven_values::Name;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made, number_at};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE studies (position INTEGER PRIMARY KEY, name TEXT UNIQUE, doc TEXT NOT NULL);
    CREATE TABLE trial_counts (study TEXT, status TEXT, count INTEGER NOT NULL, PRIMARY KEY (study, status))
        WITHOUT ROWID;";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudyView {
    pub name: Name,
    pub plan: StudyPlan,
    pub created: Timestamp,
    /// Why it ended, once it has.
    pub finished: Option<String>,
}

pub(crate) fn project(db: &Db, record: &Record, name: Name, event: StudyEvent) -> Result<()> {
    match event {
        StudyEvent::StudyCreated { plan } => {
            let study = StudyView { name, plan, created: record.time, finished: None };
            let row = (int(record.position.0), &*study.name, json(&study)?);
            db.write("INSERT INTO studies VALUES (?, ?, ?)", row)
        }
        StudyEvent::TrialSampled { .. } => count(db, &name, RunStatus::Running, 1),
        StudyEvent::TrialFinished { status, .. } => {
            count(db, &name, RunStatus::Running, -1)?;
            count(db, &name, status, 1)
        }
        StudyEvent::StudyFinished { reason } => {
            let study = StudyView { finished: Some(reason), ..made(db.study(&name)?)? };
            db.write("UPDATE studies SET doc = ? WHERE name = ?", (json(&study)?, &*name))
        }
    }
}

fn count(db: &Db, study: &Name, status: RunStatus, change: i64) -> Result<()> {
    let sql = "INSERT INTO trial_counts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3";
    db.write(sql, (&**study, <&str>::from(status), change))
}

impl Db {
    pub fn study(&self, name: &Name) -> Result<Option<StudyView>> {
        self.doc("SELECT doc FROM studies WHERE name = ?", [&**name])
    }

    pub fn study_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM studies ORDER BY position DESC", [])
    }

    pub fn studies(&self, slice: Slice) -> Result<Page<StudyView>> {
        Selection::of("studies").docs(self, slice)
    }

    /// With no status, all of the study's trials.
    pub fn trial_count(&self, study: &Name, status: Option<RunStatus>) -> Result<u64> {
        let sql = "SELECT coalesce(sum(count), 0) FROM trial_counts WHERE study = ?1 AND (?2 IS NULL OR status = ?2)";
        made(self.rows(sql, (&**study, status.map(<&str>::from)), |row| number_at(row, 0))?.pop())
    }
}
