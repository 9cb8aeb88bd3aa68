//! Freeing room in the blob store.

use graven_values::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;

#[derive(Serialize, Deserialize)]
pub struct Collected {
    pub files: u64,
    pub bytes: u64,
}

impl Client {
    pub fn collect(&self, min_age_seconds: f64) -> Result<Collected> {
        self.ask(
            "mutation($age: Float!) { collect(minAgeSeconds: $age) { files bytes } }",
            json!({"age": min_age_seconds}),
            "/collect",
        )
    }
}
