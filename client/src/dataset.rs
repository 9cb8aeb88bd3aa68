//! Datasets.

use graven_domain::dataset::Beside;
use graven_domain::reference::DataRef;
use graven_values::{Error, Hash, Name, PackId, Result, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;
use crate::client::Argument;
use crate::wire::{self, FILES, PAGE_INFO};

#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub dataset: Name,
    pub commit: Hash,
    pub parent: Option<Hash>,
    pub branch: Name,
    pub message: String,
    pub tree: Stored,
    pub beside: Beside,
    /// What became of a temporary commit's branch.
    #[serde(deserialize_with = "wire::lower_some")]
    pub temporary: Option<String>,
    pub pruned: bool,
    pub bytes_added: u64,
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Serialize, Deserialize)]
pub struct Dataset {
    pub name: Name,
    pub main: Option<Commit>,
}

#[derive(Deserialize)]
pub struct Committed {
    /// False if the branch had these files already.
    pub changed: bool,
    pub commit: Commit,
}

/// Reads `REPO@BRANCH`.
pub fn split_branch(text: &str) -> Result<(Name, Name)> {
    match text.parse()? {
        DataRef::Dataset { name, at: Some(branch) } => Ok((name, branch)),
        _ => Err(Error::invalid(format!("{text:?} names no branch")).hint("write it as REPO@BRANCH")),
    }
}

fn branch_of(dataset: &Name, branch: &Name) -> [Argument; 2] {
    [("dataset", "String!", json!(dataset)), ("branch", "String!", json!(branch))]
}

pub(crate) fn commit_input(
    dataset: &Name,
    branch: &Name,
    tree: &Stored,
    beside: &Beside,
    message: &str,
) -> Argument {
    let commit = json!({"dataset": dataset, "branch": branch, "tree": tree,
        "evaluation": beside.evaluation, "incoming": beside.incoming, "message": message});
    ("commit", "CommitInput!", commit)
}

fn fields() -> String {
    format!(
        "{{ dataset commit: hash parent branch message tree {FILES} beside {{ evaluation {FILES} incoming {FILES} }}
        temporary pruned bytes_added: bytesAdded time actor }}"
    )
}

impl Client {
    pub fn datasets(&self) -> Result<Vec<Dataset>> {
        let query = format!(
            "query($first: Int, $after: String) {{ datasets(first: $first, after: $after) {{ {PAGE_INFO} nodes {{ name main {} }} }} }}",
            fields()
        );
        self.all(&query, json!({}), "/datasets")
    }

    /// `version` is REPO, REPO@branch, REPO@commit or model:MODEL.
    /// Refused if its files were pruned or went with their branch.
    pub fn commit(&self, version: &str) -> Result<Commit> {
        let query = format!(
            "query($version: String!) {{ commit(version: $version) {} still: commit(version: $version) {{ stored {{ root }} }} }}",
            fields()
        );
        self.ask(&query, json!({"version": version}), "/commit")
    }

    /// Newest first. With no branch, those of them all.
    pub fn commits(&self, dataset: &Name, branch: Option<&str>) -> Result<Vec<Commit>> {
        let query = format!(
            "query($dataset: String!, $branch: String, $first: Int, $after: String) {{ dataset(name: $dataset) {{
                commits(branch: $branch, first: $first, after: $after, reverse: true) {{ {PAGE_INFO} nodes {} }} }} }}",
            fields()
        );
        self.all(&query, json!({"dataset": dataset, "branch": branch}), "/dataset/commits")
    }

    /// The packs whose blocks a commit to this branch need not store again.
    pub fn usable_packs(&self, dataset: &Name, branch: &str) -> Result<Vec<PackId>> {
        let query =
            "query($dataset: String!, $branch: String!) { usablePacks(dataset: $dataset, branch: $branch) }";
        self.ask(query, json!({"dataset": dataset, "branch": branch}), "/usablePacks")
    }

    pub fn commit_to_main(&self, dataset: &Name, tree: &Stored, message: &str) -> Result<Committed> {
        let arguments = [
            ("dataset", "String!", json!(dataset)),
            ("tree", "FilesInput!", json!(tree)),
            ("message", "String!", json!(message)),
        ];
        self.committing("commitToMain", arguments)
    }

    pub fn commit_to_branch(
        &self,
        dataset: &Name,
        branch: &Name,
        tree: &Stored,
        beside: &Beside,
        message: &str,
    ) -> Result<Committed> {
        self.committing("commitToBranch", [commit_input(dataset, branch, tree, beside, message)])
    }

    pub fn merge_branch(&self, dataset: &Name, branch: &Name) -> Result<Committed> {
        self.committing("mergeBranch", branch_of(dataset, branch))
    }

    pub fn discard_branch(&self, dataset: &Name, branch: &Name) -> Result<()> {
        self.tell("discardBranch", branch_of(dataset, branch))
    }

    fn committing(&self, mutation: &str, arguments: impl IntoIterator<Item = Argument>) -> Result<Committed> {
        self.write(mutation, arguments, &format!("{{ changed commit {} }}", fields()), "")
    }
}
