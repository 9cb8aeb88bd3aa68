//! The model repository: the versions that are kept, and their aliases.

use cqrs_es::Aggregate;
use graven_domain::Record;
use graven_domain::model::{Model, ModelEvent, ModelVersion};
use graven_domain::protection::{Protection, ProtectionEvent};
use graven_values::{Name, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json, made};
use crate::page::{Page, Selection, Slice};
use crate::search::{Fields, Search};

/// `model_names` holds each name's aggregate, so that a reference is resolved by the one rule.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE models (position INTEGER PRIMARY KEY, name TEXT, version INTEGER, run TEXT, doc TEXT NOT NULL);
    CREATE UNIQUE INDEX models_by_name ON models (name, version);
    CREATE INDEX models_by_run ON models (run);
    CREATE TABLE model_names (name TEXT PRIMARY KEY, doc TEXT NOT NULL);
    CREATE TABLE protection (only INTEGER PRIMARY KEY, doc TEXT NOT NULL);
    CREATE TABLE alias_moves (name TEXT, position INTEGER, doc TEXT NOT NULL, PRIMARY KEY (name, position)) WITHOUT ROWID;";

const FIELDS: Fields =
    Fields { table: "models", params: "$.model.metadata", metrics: "$.model.metrics", last: "value" };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelView {
    pub name: Name,
    pub version: u32,
    pub model: ModelVersion,
    pub aliases: Vec<Name>,
    pub created: Timestamp,
    pub actor: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AliasMove {
    pub alias: Name,
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub reason: Option<String>,
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Clone, Debug, Default)]
pub struct ModelFilter {
    pub name: Option<Name>,
    /// Each word must be in the name, a tag, an alias or the metadata, in any letter case.
    pub text: String,
    pub tags: Vec<Name>,
    pub search: Search,
}

pub(crate) fn project(db: &Db, record: &Record, name: Name, event: ModelEvent) -> Result<()> {
    let mut state = db.model_state(&name)?.unwrap_or_default();
    state.apply(event.clone());
    db.write("INSERT OR REPLACE INTO model_names VALUES (?, ?)", (&*name, json(&state)?))?;
    let (position, time, actor) = (int(record.position.0), record.time, record.actor.clone());
    match event {
        ModelEvent::ModelRegistered { version, model } => {
            let run = model.run.map(|run| run.to_string());
            let view = ModelView { name, version, model: *model, aliases: vec![], created: time, actor };
            db.write(
                "INSERT INTO models VALUES (?, ?, ?, ?, ?)",
                (position, &*view.name, version, run, json(&view)?),
            )
        }
        ModelEvent::ModelDropped { version, .. } => {
            db.write("DELETE FROM models WHERE name = ? AND version = ?", (&*name, version))
        }
        ModelEvent::ModelPinned { .. }
        | ModelEvent::ModelDeployed { .. }
        | ModelEvent::ModelRolledBack { .. } => Ok(()),
        ModelEvent::AliasMoved { alias, from, to, reason } => {
            from.map_or(Ok(()), |from| {
                update(db, &name, from, |view| view.aliases.retain(|other| *other != alias))
            })?;
            to.map_or(Ok(()), |to| update(db, &name, to, |view| view.aliases.push(alias.clone())))?;
            let moved = AliasMove { alias, from, to, reason, time, actor };
            db.write("INSERT INTO alias_moves VALUES (?, ?, ?)", (&*name, position, json(&moved)?))
        }
        ModelEvent::ModelDescribed { version, change } => update(db, &name, version, |view| {
            view.model.tags = &(&view.model.tags | &change.add_tags) - &change.remove_tags;
            view.model.metadata.extend(change.metadata);
        }),
    }
}

pub(crate) fn project_protection(db: &Db, event: ProtectionEvent) -> Result<()> {
    let mut state = db.protection()?;
    state.apply(event);
    db.write("INSERT OR REPLACE INTO protection VALUES (1, ?)", [json(&state)?])
}

fn update(db: &Db, name: &Name, version: u32, change: impl FnOnce(&mut ModelView)) -> Result<()> {
    let mut view = made(db.model(name, version)?)?;
    change(&mut view);
    db.write("UPDATE models SET doc = ? WHERE name = ? AND version = ?", (json(&view)?, &**name, version))
}

impl Db {
    pub fn protection(&self) -> Result<Protection> {
        Ok(self.doc("SELECT doc FROM protection", [])?.unwrap_or_default())
    }

    pub fn model_state(&self, name: &Name) -> Result<Option<Model>> {
        self.doc("SELECT doc FROM model_names WHERE name = ?", [&**name])
    }

    pub fn model(&self, name: &Name, version: u32) -> Result<Option<ModelView>> {
        self.doc("SELECT doc FROM models WHERE name = ? AND version = ?", (&**name, version))
    }

    pub fn model_of(&self, run: RunId) -> Result<Option<ModelView>> {
        self.doc("SELECT doc FROM models WHERE run = ?", [run.to_string()])
    }

    pub fn model_names(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM model_names ORDER BY name", [])
    }

    pub fn alias_moves(&self, name: &Name) -> Result<Vec<AliasMove>> {
        self.docs("SELECT doc FROM alias_moves WHERE name = ? ORDER BY position", [&**name])
    }

    pub fn models(&self, filter: &ModelFilter, slice: Slice) -> Result<Page<ModelView>> {
        let mut selection = Selection::of("models").equal("name", filter.name.as_ref());
        for tag in &filter.tags {
            let tag = selection.bind(tag.to_string());
            selection.require(format!(
                "EXISTS (SELECT 1 FROM json_each(doc, '$.model.tags') WHERE value = {tag})"
            ));
        }
        for word in filter.text.split_whitespace() {
            let word = selection.bind(word.to_owned());
            let about =
                "name || (doc -> '$.aliases') || (doc -> '$.model.tags') || (doc -> '$.model.metadata')";
            selection.require(format!("instr(lower({about}), lower({word}))"));
        }
        filter.search.apply(self, selection, &FIELDS, slice)?.docs(self, slice)
    }
}
