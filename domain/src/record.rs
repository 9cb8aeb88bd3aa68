//! An event as the log holds it.

use std::fmt;

use graven_values::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Payload;

/// An event's place in the log. The first event is at 1, so a position is also the size of the log
/// that ends there, and 0 is "before everything".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position(pub u64);

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Its JSON text, as first written, is the event's leaf in the Merkle tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub position: Position,
    pub stream: String,
    /// The event's place in its stream, from 1.
    pub version: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub schema: u32,
    pub time: Timestamp,
    pub actor: String,
    /// The larger piece of work that the event belongs to, such as an execution or a study.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<String>,
    /// The first event of the append that wrote this one, which the others follow from.
    pub causation: Position,
    /// The append's idempotency key, on its first event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub data: Box<RawValue>,
}

impl Record {
    pub fn decode<E: Payload>(&self) -> Result<E> {
        E::decode(&self.kind, self.schema, &self.data)
    }
}
