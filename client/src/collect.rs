//! Looking after datasets: pruning versions, collection, and checking what is stored.

use std::time::Duration;

use graven_values::{Hash, Name, PackId, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;

#[derive(Serialize, Deserialize)]
pub struct Collected {
    pub files: u64,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Pruned {
    pub commits: Vec<Hash>,
    /// The versions that the rules let go, but that are in use.
    pub held: Vec<Held>,
}

#[derive(Serialize, Deserialize)]
pub struct Held {
    pub commit: Hash,
    pub by: String,
}

#[derive(Serialize, Deserialize)]
pub struct Verified {
    pub versions: u64,
    pub damaged: Vec<DamagedPack>,
    pub affected: Vec<Affected>,
}

#[derive(Serialize, Deserialize)]
pub struct DamagedPack {
    pub pack: PackId,
    pub fault: String,
}

#[derive(Serialize, Deserialize)]
pub struct Affected {
    pub version: String,
    /// The first of the `lost` files.
    pub files: Vec<String>,
    pub lost: u64,
}

impl Client {
    pub fn prune_versions(
        &self,
        dataset: &Name,
        older_than: Option<Duration>,
        keep: Option<u32>,
        dry_run: bool,
    ) -> Result<Pruned> {
        let arguments = [
            ("dataset", "String!", json!(dataset)),
            ("olderThanSeconds", "Float", json!(older_than.map(|age| age.as_secs_f64()))),
            ("keep", "Int", json!(keep)),
            ("dryRun", "Boolean!", json!(dry_run)),
        ];
        self.write("pruneVersions", arguments, "{ commits held { commit by } }", "")
    }

    pub fn collect(&self, dataset: Option<&Name>, min_age: Duration) -> Result<Collected> {
        self.ask(
            "mutation($dataset: String, $age: Float!) { collect(dataset: $dataset, minAgeSeconds: $age) { files bytes } }",
            json!({"dataset": dataset, "age": min_age.as_secs_f64()}),
            "/collect",
        )
    }

    pub fn verify_data(&self, dataset: Option<&Name>) -> Result<Verified> {
        let query = "query($dataset: String) { verifyData(dataset: $dataset) {
            versions damaged { pack fault } affected { version files lost } } }";
        self.ask(query, json!({"dataset": dataset}), "/verifyData")
    }
}
