//! The log.

use graven_values::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Client;
use crate::wire::PAGE_INFO;

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub position: u64,
    pub stream: String,
    pub version: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub time: Timestamp,
    pub actor: String,
    pub correlation: Option<String>,
    pub causation: u64,
    pub data: Value,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub ok: bool,
    pub events: u64,
    pub root: String,
    pub anchored: bool,
    pub position: Option<u64>,
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Replay {
    pub events: u64,
    pub differences: Vec<Difference>,
}

#[derive(Serialize, Deserialize)]
pub struct Difference {
    pub view: String,
    pub rows: u64,
}

impl Client {
    /// Hands over the events after a position, a page at a time.
    pub fn events(
        &self,
        kind: Option<&str>,
        stream: Option<&str>,
        after: u64,
        take: impl FnMut(Vec<Event>) -> Result<()>,
    ) -> Result<()> {
        let query = format!(
            "query($type: String, $stream: String, $first: Int, $after: String) {{
                events(type: $type, stream: $stream, first: $first, after: $after) {{
                    nodes {{ position stream version type time actor correlation causation data }} {PAGE_INFO} }} }}"
        );
        let variables = json!({"type": kind, "stream": stream, "after": after.to_string()});
        self.pages((&query, variables, "/events"), usize::MAX, take)
    }

    pub fn verify(&self) -> Result<Verdict> {
        self.ask("{ verifyLog { ok events root anchored position reason } }", json!({}), "/verifyLog")
    }

    pub fn replay(&self) -> Result<Replay> {
        self.ask("mutation { replayViews { events differences { view rows } } }", json!({}), "/replayViews")
    }
}
