//! A batch job: from the tables of one dataset version to a new version that holds their predictions.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Component, Path, PathBuf};

use graven_client::Client;
use graven_client::dataset::{Commit, Committed};
use graven_domain::dataset::MAIN;
use graven_domain::prediction::{DataCommit, Job, PredictedTable, check_tables};
use graven_values::{Code, Error, Name, OrFail, Result};
use serde::{Deserialize, Serialize};

use super::{Batch, Form, Outcome};
use crate::scratch::{self, Scratch};

const TABLES: [&str; 6] = ["csv", "tsv", "parquet", "xlsx", "jsonl", "ndjson"];

#[derive(Deserialize)]
pub struct DatasetJob {
    /// The version to read.
    pub data: String,
    /// One file of it, or a folder of tables.
    pub path: Option<PathBuf>,
    pub into: Name,
}

#[derive(Serialize)]
pub struct JobReport {
    pub model: String,
    /// REPO@COMMIT.
    pub data: String,
    pub into: Commit,
    /// False if the dataset had just these predictions already.
    pub changed: bool,
    pub rows: u64,
    pub tables: Vec<PredictedFile>,
    /// Files that are not named as tables are.
    pub skipped: usize,
    pub escaped: usize,
}

#[derive(Serialize)]
pub struct PredictedFile {
    pub path: String,
    pub output_path: String,
    #[serde(flatten)]
    pub table: PredictedTable,
}

impl DatasetJob {
    /// `model` is the NAME@VERSION of the batch's predictor. Nothing is committed unless every table succeeds.
    pub fn run(&self, client: &Client, model: &str, batch: &Batch) -> Result<JobReport> {
        let source = client.commit(&self.data)?;
        if source.dataset == self.into {
            return Err(Error::invalid(format!("the predictions would replace the files of {}", self.into))
                .hint("name another dataset with --into"));
        }
        let (sources, skipped) = self.tables(client, &source)?;
        let (folder, mut tables, mut escaped) = (Scratch::new()?, Vec::new(), 0);
        for (output, path) in &sources {
            let outcome = predict(client, &source, path, batch, &folder.path().join(output))?;
            escaped += outcome.escaped;
            let [path, output_path] = [path, output].map(|path| path.to_string_lossy().into_owned());
            tables.push(PredictedFile { path, output_path, table: outcome.table });
        }
        let data = DataCommit { dataset: source.dataset, commit: source.commit };
        let message = format!("Predictions of {model} for {}@{}", data.dataset, data.commit.short());
        let outputs: Vec<_> = sources.into_keys().collect();
        let Committed { changed, commit } = client.with_usable_packs(&self.into, MAIN, |known| {
            client.commit_to_main(&self.into, &client.store_paths(folder.path(), &outputs, known)?, &message)
        })?;
        let job = Job { data, into: DataCommit { dataset: self.into.clone(), commit: commit.commit } };
        let hashes: Vec<_> = tables.iter().map(|file| file.table.clone()).collect();
        client.record_prediction(model, &hashes, Some(&job)).map_err(|error| Error {
            message: format!("{} is committed, but the job is not recorded: {error}", job.into),
            ..error
        })?;
        let (model, data, rows) =
            (model.to_owned(), job.data.to_string(), hashes.iter().map(|it| it.rows).sum());
        Ok(JobReport { model, data, into: commit, changed, rows, tables, skipped, escaped })
    }

    /// The table that each output is for, and how many files are no tables.
    fn tables(&self, client: &Client, source: &Commit) -> Result<(BTreeMap<PathBuf, PathBuf>, usize)> {
        let tree = client.tree(&source.tree)?;
        let parts = self.path.iter().flat_map(|path| path.components());
        let wanted: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
        let (mut tables, mut skipped) = (BTreeMap::new(), 0);
        for (path, _) in tree.files().filter(|(path, _)| path.starts_with(&wanted)) {
            let plain = if has_extension(path, &["gz"]) { path.with_extension("") } else { path.to_owned() };
            if path != wanted && (is_hidden(path) || !has_extension(&plain, &TABLES)) {
                skipped += 1;
            } else if let Some(other) = tables.insert(plain.with_extension("csv"), path.to_owned()) {
                return Err(Error::invalid(format!(
                    "the predictions for {other:?} and {path:?} would have one name"
                ))
                .hint("choose one of them with --path"));
            }
        }
        if tables.is_empty() {
            let place = self.path.as_ref().map(|path| format!(" at {path:?}")).unwrap_or_default();
            return Err(Error::not_found(format!("{} has no table{place}", self.data)).hint(format!(
                "name one with --path; otherwise a table's name ends in .{}",
                TABLES.join(", .")
            )));
        }
        check_tables(tables.len()).map(|()| (tables, skipped))
    }
}

/// Only one table is on disk at a time.
fn predict(client: &Client, source: &Commit, path: &Path, batch: &Batch, to: &Path) -> Result<Outcome> {
    let (folder, name) = (Scratch::new()?, path.to_string_lossy());
    client.reading(&source.tree, |reader, tree| {
        reader.restore(&tree.only(|own, _| own == path), folder.path())
    })?;
    let input =
        File::open(folder.path().join(path)).or_fail(Code::NotFound, format_args!("cannot read {name}"))?;
    to.parent().map_or(Ok(()), scratch::make)?;
    let mut output = File::create(to).or_fail(Code::Unavailable, "cannot write a temporary file")?;
    batch.run(input, &name, Form::Csv, &mut output)
}

fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|other| own.eq_ignore_ascii_case(other)))
}

/// Such as a notebook's checkpoint, or the `._` file that macOS leaves beside a copy.
fn is_hidden(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}
