//! A story's tree. Each node stands for one event, and says only what the events say.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Position, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Model,
    /// A model that another began from.
    WarmStart,
    Learnware,
    Alias,
    Edit,
    Dropped,
    Erased,
    Data,
    Validation,
    Merged,
    Commit,
    Code,
    /// The program that a run was part of.
    Script,
    /// One that a script kept of itself.
    Run,
    Study,
    Space,
    Trial,
    BestTrial,
    FailedTrial,
    LostAttempt,
    Retry,
    Outcome,
    Execution,
    /// One that was discarded or failed since the pipeline last passed.
    FailedExecution,
    Input,
    Step,
    FailedStep,
    Resumed,
    Evaluation,
    Gate,
    Prediction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub name: String,
    pub position: Position,
    pub time: Timestamp,
    pub actor: String,
    pub facts: BTreeMap<String, Value>,
    pub children: Vec<Node>,
}

impl Node {
    pub(super) fn new(kind: Kind, name: impl ToString, record: &Record) -> Self {
        let (position, time, actor) = (record.position, record.time, record.actor.clone());
        Self { kind, name: name.to_string(), position, time, actor, facts: BTreeMap::new(), children: vec![] }
    }

    /// An absent or empty value is left out.
    pub(super) fn with(mut self, fact: &str, value: impl Serialize) -> Self {
        let value = json!(value);
        if ![Value::Null, json!(""), json!([]), json!({})].contains(&value) {
            self.facts.insert(fact.to_owned(), value);
        }
        self
    }

    /// Says so if a list was cut off at its limit.
    pub(super) fn omitting(self, what: &str, was_cut: bool) -> Self {
        self.with(&format!("more_{what}"), was_cut.then_some("not shown"))
    }

    pub(super) fn over(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }
}
