//! The versions of named spaces, and their named combinations.

use graven_domain::Record;
use graven_domain::space::{SpaceEvent, SpaceVersion};
use graven_values::{Name, Params};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE spaces (position INTEGER PRIMARY KEY, name TEXT, version INTEGER, doc TEXT NOT NULL);
    CREATE UNIQUE INDEX spaces_by_name ON spaces (name, version);
    CREATE TABLE combinations (space TEXT, name TEXT, doc TEXT NOT NULL, PRIMARY KEY (space, name)) WITHOUT ROWID;";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpaceView {
    pub space: SpaceVersion,
    pub reason: String,
    pub created: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Combination {
    pub name: Name,
    pub params: Params,
}

pub(crate) fn project(db: &Db, record: &Record, name: Name, event: SpaceEvent) -> Result<()> {
    match event {
        SpaceEvent::SpaceDefined { version, space, reason } => {
            let view = SpaceView {
                space: SpaceVersion { name: name.clone(), version, space },
                reason,
                created: record.time,
            };
            db.write(
                "INSERT INTO spaces VALUES (?, ?, ?, ?)",
                (int(record.position.0), &*name, version, json(&view)?),
            )
        }
        SpaceEvent::CombinationSaved { name: own, params } => {
            let saved = Combination { name: own, params };
            db.write(
                "INSERT OR REPLACE INTO combinations VALUES (?, ?, ?)",
                (&*name, &*saved.name, json(&saved)?),
            )
        }
    }
}

impl Db {
    /// With no version, the newest.
    pub fn space(&self, name: &Name, version: Option<u32>) -> Result<Option<SpaceView>> {
        self.doc(
            "SELECT doc FROM spaces WHERE name = ?1 AND (?2 IS NULL OR version = ?2) ORDER BY version DESC",
            (&**name, version),
        )
    }

    pub fn space_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT DISTINCT name FROM spaces ORDER BY name", [])
    }

    pub fn spaces(&self, name: Option<&Name>, slice: Slice) -> Result<Page<SpaceView>> {
        Selection::of("spaces").equal("name", name).docs(self, slice)
    }

    /// Those of every space that the study has used.
    pub fn combinations_for(&self, study: &Name) -> Result<Vec<Combination>> {
        self.docs(
            "SELECT doc FROM combinations NATURAL JOIN study_spaces WHERE study = ? ORDER BY space != study",
            [&**study],
        )
    }

    pub fn combinations(&self, space: &Name) -> Result<Vec<Combination>> {
        self.docs("SELECT doc FROM combinations WHERE space = ? ORDER BY name", [&**space])
    }
}
