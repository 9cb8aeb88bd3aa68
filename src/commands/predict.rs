//! `graven predict`

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_domain::reference::ModelRef;
use graven_learners::Predictions;
use graven_models::Trust;
use graven_table::Table;
use graven_values::{Code, Error, Name, OrFail, Result, Stored};
use graven_workers::Stop;
use graven_workers::batch::{Batch, DatasetJob, Form, JobReport, Outcome, temporary_file};
use graven_workers::predict::Loaded;
use serde_json::json;

use super::Answer;
use crate::context::{Context, stop_on_signal};
use crate::output::{note, written};
use crate::replacement::Replacement;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    /// NAME, NAME@VERSION or NAME@ALIAS
    model: ModelRef,
    #[arg(required_unless_present = "data", conflicts_with_all = ["data", "path", "into"])]
    table: Option<PathBuf>,
    /// Write the CSV here, and not to stdout
    #[arg(long, short, value_name = "FILE", conflicts_with = "data")]
    output: Option<PathBuf>,
    /// Predict for the tables of this dataset version, in place of TABLE
    #[arg(long, value_name = "VERSION", requires = "into")]
    data: Option<String>,
    /// Only for this file or folder of that version
    #[arg(long, requires = "data")]
    path: Option<PathBuf>,
    /// Commit the predictions as the next version of this dataset
    #[arg(long, value_name = "REPO", requires = "data")]
    into: Option<Name>,
    /// Copy these columns of the table into the output
    #[arg(long, value_delimiter = ',', value_name = "COLS")]
    keep: Vec<String>,
    /// Let a model run its predict command on this machine
    #[arg(long)]
    allow_commands: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let table = self.table.as_deref().map(|path| self.open(path)).transpose()?;
        let client = context.client()?;
        let found = super::model::find(&client, &self.model)?;
        let loaded = Loaded::fetch(&client, &found.files, Trust { commands: self.allow_commands })?;
        // Where files are in the making, Ctrl-C must leave time to remove them.
        let stop = if self.output.is_some() || table.is_none() { stop_on_signal()? } else { Stop::default() };
        let batch =
            Batch { predictor: &loaded.predictor, keep: &self.keep, threads: input::cores(), stop: &stop };
        let Some((file, name)) = table else {
            let (data, into) = self.data.zip(self.into).ok_or_else(|| Error::invalid("name a table"))?;
            let job = DatasetJob { data, path: self.path, into };
            return show_job(context, &job.run(&client.until(stop.0.clone()), &found.model, &batch)?);
        };
        let outcome = match &self.output {
            Some(path) => to_file(&batch, file, &name, path),
            None if context.output.json => to_json(&batch, file, &name),
            None => batch.run(file, &name, Form::Csv, &mut io::stdout().lock()),
        };
        let Outcome { table, escaped } = match outcome {
            Err(error) if error.code == Code::Interrupted && !stop.wanted() => {
                note("note: the output was not read to its end, so nothing was recorded");
                return Ok(Answer::Yes);
            }
            outcome => outcome?,
        };
        note_escaped(escaped);
        let recorded =
            was_recorded(client.record_prediction(&found.model, std::slice::from_ref(&table), None))?;
        let Some(path) = self.output else { return Ok(Answer::Yes) };
        let report = json!({"model": found.model, "rows": table.rows, "output": path.to_string_lossy(),
            "input_hash": table.input, "output_hash": table.output, "recorded": recorded});
        context.output.show(&report, |_| format!("Wrote {} predictions to {}.", table.rows, path.display()))
    }

    fn open(&self, table: &Path) -> Result<(File, String)> {
        let file = input::open(table)?;
        let real = |path: &Path| fs::canonicalize(path).ok();
        if self.output.as_deref().and_then(real).is_some_and(|output| Some(output) == real(table)) {
            return Err(Error::invalid("--output would overwrite the table").hint("name another file"));
        }
        Ok((file, input::file_name(table)))
    }
}

pub fn predict(client: &Client, files: &Stored, table: &Table, trust: Trust) -> Result<Predictions> {
    Loaded::fetch(client, files, trust)?.predictor.predict(table, input::cores())
}

fn to_file(batch: &Batch, table: File, name: &str, path: &Path) -> Result<Outcome> {
    let doing = format!("cannot write {}", path.display());
    let mut output = Replacement::of(path).or_fail(Code::InvalidInput, &doing)?;
    let outcome = batch.run(table, name, Form::Csv, output.file())?;
    output.finish().or_fail(Code::Unavailable, &doing).map(|()| outcome)
}

/// Stdout gets one JSON value, so the rows wait in a file until it is sure not to be an error.
fn to_json(batch: &Batch, table: File, name: &str) -> Result<Outcome> {
    let mut rows = temporary_file()?;
    let outcome = batch.run(table, name, Form::Json, &mut rows)?;
    written(rows.rewind().and_then(|()| io::copy(&mut rows, &mut io::stdout().lock())).map(drop))
        .map(|()| outcome)
}

fn was_recorded(result: Result<()>) -> Result<bool> {
    match result {
        Ok(()) => Ok(true),
        Err(error) if error.code == Code::Forbidden => {
            note("note: nothing was recorded, since this token may only read");
            Ok(false)
        }
        Err(error) => {
            Err(Error { message: format!("the predictions are written, but not recorded: {error}"), ..error })
        }
    }
}

fn note_escaped(cells: usize) {
    if cells > 0 {
        note(format!(
            "note: {cells} cells got a leading ' so that no spreadsheet runs them; --json gives them unchanged"
        ));
    }
}

fn show_job(context: &Context, report: &JobReport) -> Result<Answer> {
    if report.escaped > 0 {
        note(format!("note: {} cells got a leading ' so that no spreadsheet runs them", report.escaped));
    }
    if report.skipped > 0 {
        note(format!("note: left out {} not named as a table", text::files(report.skipped as u64)));
    }
    context.output.show(report, |JobReport { into, rows, tables, changed, .. }| {
        let (version, files) =
            (format!("{}@{}", into.dataset, into.commit.short()), text::files(tables.len() as u64));
        match changed {
            true => format!("Committed {rows} predictions in {files} as {version}."),
            false => format!("{version} has these {rows} predictions already."),
        }
    })
}
