//! The model repository.

use graven_domain::metric::Metrics;
use graven_domain::model::{DataVersion, TableFacts};
use graven_domain::reference::ModelRef;
use graven_values::{ExecutionId, Hash, Name, Result, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;
use crate::wire::{self, FILES, PAGE_INFO};

#[derive(Serialize, Deserialize)]
pub struct Model {
    /// NAME@VERSION.
    pub model: String,
    pub name: Name,
    pub version: u32,
    pub created: Timestamp,
    pub metrics: Metrics,
    pub table: Option<TableFacts>,
    pub files: Stored,
    pub derived_from: Option<Stored>,
    pub trained_on: Option<DataVersion>,
    pub merged_as: Option<Hash>,
    #[serde(deserialize_with = "wire::key")]
    pub study: Option<Name>,
    #[serde(deserialize_with = "wire::key")]
    pub execution: Option<ExecutionId>,
}

pub(crate) fn fields() -> String {
    format!(
        "{{ model: key name version created metrics table {{ target task metric columns }} files {FILES}
            derived_from: derivedFrom {FILES} trained_on: trainedOn {{ dataset commit tree {FILES} }}
            merged_as: mergedAs study {{ key: name }} execution {{ key }} }}"
    )
}

impl Client {
    pub fn model(&self, wanted: &ModelRef) -> Result<Model> {
        let query = format!("query($key: String!) {{ model(key: $key) {} }}", fields());
        self.ask(&query, json!({"key": wanted.to_string()}), "/model")
    }

    pub fn models(&self, name: Option<&Name>) -> Result<Vec<Model>> {
        let query = format!(
            "query($name: String, $first: Int, $after: String) {{
                models(name: $name, first: $first, after: $after) {{ {PAGE_INFO} nodes {} }} }}",
            fields()
        );
        self.all(&query, json!({"name": name}), "/models")
    }
}
