//! Erasure, and what it has taken from a tree.

use std::collections::HashMap;

use graven_domain::reference::ModelRef;
use graven_values::{Hash, LearnwareId, Name, Result, RunId, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;

pub enum Target {
    /// A file, or all in a folder, in every version.
    Data {
        dataset: Name,
        path: String,
    },
    Model(ModelRef),
    Output(RunId),
}

#[derive(Serialize, Deserialize)]
pub struct Erased {
    pub hashes: Vec<Hash>,
    pub paths: Vec<String>,
    /// Other paths that have equal content, and so go too.
    pub equal_paths: Vec<String>,
    pub versions: Vec<String>,
    /// The source code, runs' files and models that held the files too, and have lost them.
    pub holders: Vec<String>,
    /// Built on those versions.
    pub models: Vec<String>,
    /// Other models with the same files as the erased one.
    pub copies: Vec<String>,
    pub learnwares: Vec<PublishedCopy>,
}

#[derive(Serialize, Deserialize)]
pub struct PublishedCopy {
    pub learnware: LearnwareId,
    pub model: String,
    pub publisher: String,
}

#[derive(Serialize)]
pub struct ErasedFile {
    pub path: String,
    pub reason: String,
    pub time: Timestamp,
    pub actor: String,
}

#[derive(Deserialize)]
struct FileErasure {
    files: Vec<Hash>,
    reason: String,
    time: Timestamp,
    actor: String,
}

impl Client {
    pub fn erase(&self, target: &Target, reason: &str, dry_run: bool) -> Result<Erased> {
        let target = match target {
            Target::Data { dataset, path } => json!({"data": {"dataset": dataset, "path": path}}),
            Target::Model(model) => json!({"model": model.to_string()}),
            Target::Output(run) => json!({"run": run}),
        };
        let arguments = [
            ("target", "ErasureTarget!", target),
            ("reason", "String!", json!(reason)),
            ("dryRun", "Boolean!", json!(dry_run)),
        ];
        let fields = "{ hashes paths equal_paths: equalPaths versions holders models copies learnwares { learnware model publisher } }";
        self.write("erase", arguments, fields, "")
    }

    /// The files that the tree lists, and that readers do not get.
    pub fn erased_files(&self, stored: &Stored) -> Result<Vec<ErasedFile>> {
        let erasures = self.file_erasures(stored)?;
        if erasures.is_empty() {
            return Ok(vec![]);
        }
        // Of two erasures of a file, the first took it from this tree.
        let by_file: HashMap<_, _> = erasures
            .iter()
            .rev()
            .flat_map(|erasure| erasure.files.iter().map(move |hash| (hash, erasure)))
            .collect();
        let tree = self.reading_listed(stored, |_, tree| Ok(tree))?;
        let erased = tree.files().filter_map(|(path, file)| {
            let FileErasure { reason, time, actor, .. } = by_file.get(&file.hash)?;
            Some(ErasedFile {
                path: path.display().to_string(),
                reason: reason.clone(),
                time: *time,
                actor: actor.clone(),
            })
        });
        Ok(erased.collect())
    }

    pub(crate) fn erased_in(&self, stored: &Stored) -> Result<graven_blocks::Erased> {
        Ok(self.file_erasures(stored)?.into_iter().flat_map(|erasure| erasure.files).collect())
    }

    fn file_erasures(&self, stored: &Stored) -> Result<Vec<FileErasure>> {
        let query = "query($packs: [String!]!) { fileErasures(packs: $packs) { files reason time actor } }";
        self.ask(query, json!({"packs": stored.packs}), "/fileErasures")
    }
}
