//! Studies, their queues, and how many of their trials are in each state.

use graven_domain::Record;
use graven_domain::run::{RunStatus, Tags};
use graven_domain::study::{Queued, Standing, StudyEvent, StudyPlan, Tuning};
use graven_values::{Name, Space};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made, number_at};
use crate::leaderboard;
use crate::page::{Page, Selection, Slice};
use crate::pending::Pending;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE studies (position INTEGER PRIMARY KEY, name TEXT UNIQUE, version INTEGER, doc TEXT NOT NULL);
    CREATE TABLE study_spaces (space TEXT, study TEXT, PRIMARY KEY (space, study)) WITHOUT ROWID;
    CREATE TABLE queue (position INTEGER PRIMARY KEY, study TEXT, run TEXT UNIQUE, doc TEXT NOT NULL);
    CREATE TABLE trial_counts (study TEXT, status TEXT, count INTEGER NOT NULL, PRIMARY KEY (study, status))
        WITHOUT ROWID;";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudyView {
    pub name: Name,
    pub plan: StudyPlan,
    pub tuning: Tuning,
    /// As its file last gave it, and so as its commands expect it.
    pub declared_space: Space,
    pub created: Timestamp,
    /// Why it ended, once it has.
    pub finished: Option<String>,
    pub tags: Tags,
}

pub(crate) fn project(
    db: &Db,
    pending: &mut Pending,
    record: &Record,
    name: Name,
    event: StudyEvent,
) -> Result<()> {
    let position = int(record.position.0);
    let mut save = |study: StudyView| {
        pending.forget_study(&name);
        db.write("INSERT OR IGNORE INTO study_spaces VALUES (?, ?)", (&*study.tuning.space.name, &*name))?;
        let sql = "INSERT INTO studies VALUES (?1, ?2, 1, ?3) ON CONFLICT (name) DO UPDATE SET doc = ?3";
        db.write(sql, (position, &*name, json(&study)?))
    };
    let study = || made(db.study(&name)?);
    match event {
        StudyEvent::StudyCreated { plan, tuning } => {
            let declared_space = tuning.space.space.clone();
            save(StudyView {
                name: name.clone(),
                plan: *plan,
                tuning: *tuning,
                declared_space,
                created: record.time,
                finished: None,
                tags: Tags::new(),
            })
        }
        StudyEvent::StudyEdited { tuning, declared, .. } => {
            let old = study()?;
            save(StudyView {
                tuning: *tuning,
                declared_space: declared.map_or(old.declared_space, |declared| declared.space),
                ..old
            })
        }
        StudyEvent::StudyFinished { reason } => save(StudyView { finished: Some(reason), ..study()? }),
        StudyEvent::StudyTagged { tags } => {
            let mut study = study()?;
            study.tags.extend(tags);
            save(study)
        }
        StudyEvent::StudyResumed {} => save(StudyView { finished: None, ..study()? }),
        StudyEvent::TrialQueued { trial } => db.write(
            "INSERT INTO queue VALUES (?, ?, ?, ?)",
            (position, &*name, trial.run.to_string(), json(&trial)?),
        ),
        StudyEvent::TrialSampled { run, .. } => {
            db.write("DELETE FROM queue WHERE run = ?", [run.to_string()])
        }
        StudyEvent::TrialFinished { number, run, status, values, .. } => {
            pending.put_version(&name, record.version);
            if status != RunStatus::Completed {
                return Ok(());
            }
            let standing = Standing::new(number, pending.study(db, &name)?.plan.losses(&values));
            leaderboard::enter_front(db, pending.front(db, &name)?, &name, run, standing)
        }
        StudyEvent::SourceStored { .. }
        | StudyEvent::TrialRevised { .. }
        | StudyEvent::TrialInterrupted { .. }
        | StudyEvent::TrialRetried { .. } => Ok(()),
    }
}

pub(crate) fn save_version(db: &Db, study: &Name, version: u64) -> Result<()> {
    db.write("UPDATE studies SET version = ? WHERE name = ?", (int(version), &**study))
}

pub(crate) fn count(db: &Db, study: &Name, status: &str, change: i64) -> Result<()> {
    let sql = "INSERT INTO trial_counts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3";
    db.write(sql, (&**study, status, change))
}

impl Db {
    pub fn study(&self, name: &Name) -> Result<Option<StudyView>> {
        self.doc("SELECT doc FROM studies WHERE name = ?", [&**name])
    }

    /// The version of its stream at which a trial last ended.
    pub fn study_version(&self, name: &Name) -> Result<u64> {
        made(
            self.rows("SELECT version FROM studies WHERE name = ?", [&**name], |row| number_at(row, 0))?
                .pop(),
        )
    }

    pub fn study_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM studies ORDER BY position DESC", [])
    }

    pub fn studies(&self, slice: Slice) -> Result<Page<StudyView>> {
        Selection::of("studies").docs(self, slice)
    }

    pub fn queue(&self, study: &Name) -> Result<Vec<Queued>> {
        self.docs("SELECT doc FROM queue WHERE study = ? ORDER BY position", [&**study])
    }

    /// With no status, all of the study's trials.
    pub fn trial_count(&self, study: &Name, status: Option<RunStatus>) -> Result<u64> {
        let sql = "SELECT coalesce(sum(count), 0) FROM trial_counts WHERE study = ?1 AND (?2 IS NULL OR status = ?2)";
        made(self.rows(sql, (&**study, status.map(<&str>::from)), |row| number_at(row, 0))?.pop())
    }
}
