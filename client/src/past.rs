//! Queries of the log as it stood earlier.

use graven_app::Moment;
use graven_values::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Client;

#[derive(Serialize, Deserialize)]
pub struct PastAnswer {
    pub position: u64,
    pub data: Value,
}

impl Client {
    pub fn query_as_of(&self, moment: &Moment, query: &str, variables: &Value) -> Result<PastAnswer> {
        let outer = "query($position: Long, $time: Time, $query: String!, $variables: JSON) {
            asOf(position: $position, time: $time, query: $query, variables: $variables) { position data } }";
        let mut given = json!({"query": query, "variables": variables});
        match moment {
            Moment::Position(position) => given["position"] = json!(position),
            Moment::Time(time) => given["time"] = json!(time),
        }
        self.ask(outer, given, "/asOf")
    }
}
