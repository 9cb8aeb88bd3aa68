//! The model repository.

use graven_domain::Record;
use graven_domain::model::{ModelEvent, ModelVersion};
use graven_values::{Name, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE models (position INTEGER PRIMARY KEY, name TEXT, version INTEGER, run TEXT, doc TEXT NOT NULL);
    CREATE UNIQUE INDEX models_by_name ON models (name, version);
    CREATE INDEX models_by_run ON models (run);";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelView {
    pub name: Name,
    pub version: u32,
    pub model: ModelVersion,
    pub created: Timestamp,
    pub actor: String,
}

pub(crate) fn project(db: &Db, record: &Record, name: Name, event: ModelEvent) -> Result<()> {
    let ModelEvent::ModelRegistered { version, model } = event;
    let run = model.run.map(|run| run.to_string());
    let view = ModelView { name, version, model: *model, created: record.time, actor: record.actor.clone() };
    db.write(
        "INSERT INTO models VALUES (?, ?, ?, ?, ?)",
        (int(record.position.0), &*view.name, version, run, json(&view)?),
    )
}

impl Db {
    pub fn model(&self, name: &Name, version: u32) -> Result<Option<ModelView>> {
        self.doc("SELECT doc FROM models WHERE name = ? AND version = ?", (&**name, version))
    }

    pub fn newest_model(&self, name: &Name) -> Result<Option<ModelView>> {
        self.doc("SELECT doc FROM models WHERE name = ? ORDER BY version DESC", [&**name])
    }

    pub fn model_of(&self, run: RunId) -> Result<Option<ModelView>> {
        self.doc("SELECT doc FROM models WHERE run = ?", [run.to_string()])
    }

    pub fn model_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT DISTINCT name FROM models ORDER BY name", [])
    }

    pub fn models(&self, name: Option<&Name>, slice: Slice) -> Result<Page<ModelView>> {
        Selection::of("models").equal("name", name).docs(self, slice)
    }
}
