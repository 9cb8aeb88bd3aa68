//! The predictions that each version of a model made.

use graven_domain::Record;
use graven_domain::prediction::{Predicted, PredictionEvent};
use graven_values::Name;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int, json};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE predictions (position INTEGER PRIMARY KEY, model TEXT NOT NULL, doc TEXT NOT NULL);
    CREATE INDEX predictions_by_model ON predictions (model);";

#[derive(Serialize, Deserialize)]
pub struct PredictionView {
    pub prediction: Box<Predicted>,
    pub time: Timestamp,
    pub actor: String,
}

pub(crate) fn project(db: &Db, record: &Record, event: PredictionEvent) -> Result<()> {
    let PredictionEvent::PredictionMade { prediction } = event;
    let model = format!("{}@{}", prediction.model, prediction.version);
    let view = PredictionView { prediction, time: record.time, actor: record.actor.clone() };
    db.write("INSERT INTO predictions VALUES (?, ?, ?)", (int(record.position.0), model, json(&view)?))
}

impl Db {
    pub fn predictions(&self, model: &Name, version: u32, slice: Slice) -> Result<Page<PredictionView>> {
        Selection::of("predictions").equal("model", Some(format!("{model}@{version}"))).docs(self, slice)
    }
}
