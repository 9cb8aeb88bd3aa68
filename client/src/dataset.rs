//! Datasets.

use graven_values::{Hash, Name, PackId, Result, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;
use crate::wire::{self, FILES, PAGE_INFO};

#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub commit: Hash,
    pub parent: Option<Hash>,
    pub branch: Name,
    pub message: String,
    pub tree: Stored,
    /// What became of a temporary commit's branch.
    #[serde(deserialize_with = "wire::lower_some")]
    pub temporary: Option<String>,
    pub bytes_added: u64,
    pub time: Timestamp,
    pub actor: String,
}

impl Client {
    /// Newest first. With no branch, those of them all.
    pub fn commits(&self, dataset: &Name, branch: Option<&str>) -> Result<Vec<Commit>> {
        let query = format!(
            "query($dataset: String!, $branch: String, $first: Int, $after: String) {{ dataset(name: $dataset) {{
                commits(branch: $branch, first: $first, after: $after, reverse: true) {{ {PAGE_INFO} nodes {{
                    commit: hash parent branch message tree {FILES} temporary bytes_added: bytesAdded time actor
                }} }} }} }}"
        );
        self.all(&query, json!({"dataset": dataset, "branch": branch}), "/dataset/commits")
    }

    /// The packs whose blocks a commit to this branch need not store again.
    pub fn usable_packs(&self, dataset: &Name, branch: &Name) -> Result<Vec<PackId>> {
        let query = "query($dataset: String!, $branch: String!) { dataset(name: $dataset) { usablePacks(branch: $branch) } }";
        self.ask(query, json!({"dataset": dataset, "branch": branch}), "/dataset/usablePacks")
    }

    pub fn commit_to_branch(
        &self,
        dataset: &Name,
        branch: &Name,
        tree: &Stored,
        evaluation: Option<&Stored>,
        message: &str,
    ) -> Result<()> {
        let mutation = "mutation($commit: CommitInput!, $options: WriteOptions) {
            commitToBranch(commit: $commit, options: $options) { position } }";
        let commit = json!({"dataset": dataset, "branch": branch, "tree": tree, "evaluation": evaluation, "message": message});
        self.tell(mutation, json!({"commit": commit}))
    }
}
