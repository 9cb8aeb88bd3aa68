//! What differs between two dataset versions.

use graven_values::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;

#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub added: Vec<Change>,
    pub removed: Vec<Change>,
    pub modified: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub path: String,
}

impl Client {
    pub fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        let query = "query($from: String!, $to: String!) { diff(from: $from, to: $to) { added { path } removed { path } modified { path } } }";
        self.ask(query, json!({"from": from, "to": to}), "/diff")
    }
}
