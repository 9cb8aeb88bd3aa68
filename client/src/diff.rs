//! What differs between two dataset versions.

use graven_table::diff::TableDiff;
use graven_values::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;

const QUERY: &str = "
    query($from: String!, $to: String!, $paths: [String!]!, $key: [String!]!, $rows: Int!) {
        diff(from: $from, to: $to, paths: $paths, key: $key, rows: $rows) {
            added { ...change } removed { ...change } modified { ...change }
        }
    }
    fragment change on Change {
        path old_bytes: oldBytes new_bytes: newBytes note
        table {
            rows { added removed changed same } reordered titles_changed: titlesChanged key
            columns { added removed renamed { from to } moved changed { name cells } }
            samples { old_row: oldRow new_row: newRow cells { column old new } }
        }
    }";

#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub added: Vec<Change>,
    pub removed: Vec<Change>,
    pub modified: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<TableDiff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Client {
    /// Empty `paths` stand for all files. `rows` is how many sample rows of each kind a table gets.
    pub fn diff(&self, from: &str, to: &str, paths: &[String], key: &[String], rows: u32) -> Result<Diff> {
        self.ask(QUERY, json!({"from": from, "to": to, "paths": paths, "key": key, "rows": rows}), "/diff")
    }
}
