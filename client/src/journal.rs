//! Sending a script's entries.

use graven_domain::run::Entry;
use graven_values::{Error, RequestId, Result, RunId, WorkerId};
use serde::Deserialize;
use serde_json::json;

use crate::Client;

#[derive(Deserialize)]
pub struct Recorded {
    pub position: u64,
    pub disturbed: bool,
    pub refused: Vec<Refusal>,
}

#[derive(Deserialize)]
pub struct Refusal {
    pub run: RunId,
    #[serde(flatten)]
    pub error: Error,
}

impl Client {
    /// However often a batch is sent with one key, it is recorded once.
    pub fn record_runs(&self, key: RequestId, worker: WorkerId, entries: &[Entry]) -> Result<Recorded> {
        let arguments = [("worker", "String!", json!(worker)), ("entries", "JSON!", json!(entries))];
        let fields = "{ position disturbed refused { run code message hint } }";
        self.write_once(Some(key), "recordRuns", arguments, fields, "")
    }
}
