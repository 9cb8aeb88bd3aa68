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

/// An event must meet every part that is given.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EventFilter {
    /// Any one of these. With none, any type.
    pub types: Vec<String>,
    pub stream: Option<String>,
    pub stream_prefix: Option<String>,
    pub actor: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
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
        let types = kind.map(str::to_owned).into_iter().collect();
        let filter = EventFilter { types, stream: stream.map(str::to_owned), ..EventFilter::default() };
        self.find_events(&filter, after, usize::MAX, take)
    }

    /// Hands over up to `limit` events after a position, a page at a time.
    pub fn find_events(
        &self,
        filter: &EventFilter,
        after: u64,
        limit: usize,
        take: impl FnMut(Vec<Event>) -> Result<()>,
    ) -> Result<()> {
        let query = format!(
            "query($types: [String!], $stream: String, $streamPrefix: String, $actor: String, $since: Time,
                   $until: Time, $first: Int, $after: String) {{
                events(types: $types, stream: $stream, streamPrefix: $streamPrefix, actor: $actor, since: $since,
                       until: $until, first: $first, after: $after) {{
                    nodes {{ position stream version type time actor correlation causation data }} {PAGE_INFO} }} }}"
        );
        let mut variables = json!(filter);
        variables["after"] = after.to_string().into();
        self.pages((&query, variables, "/events"), limit, take)
    }

    /// The last event's position.
    pub fn last_position(&self) -> Result<u64> {
        self.ask("{ log { size } }", json!({}), "/log/size")
    }

    pub fn verify(&self) -> Result<Verdict> {
        self.ask("{ verifyLog { ok events root anchored position reason } }", json!({}), "/verifyLog")
    }

    pub fn replay(&self) -> Result<Replay> {
        self.ask("mutation { replayViews { events differences { view rows } } }", json!({}), "/replayViews")
    }
}
