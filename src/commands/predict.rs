//! `graven predict`

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use graven_client::Client;
use graven_domain::reference::ModelRef;
use graven_learners::Predictions;
use graven_models::Trust;
use graven_table::{Column, Table, spreadsheet_safe};
use graven_values::{Code, Error, OrFail, Result, Stored};
use graven_workers::predict::Loaded;
use serde_json::{Map, Value, json};

use super::Answer;
use crate::context::Context;
use crate::input;
use crate::output::{note, written};

#[derive(clap::Args)]
pub struct Args {
    /// NAME, NAME@VERSION or NAME@ALIAS
    model: ModelRef,
    table: PathBuf,
    /// Write the CSV here, and not to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Copy these columns of the table into the output
    #[arg(long, value_delimiter = ',', value_name = "COLS")]
    keep: Vec<String>,
    /// Let a model run its predict command on this machine
    #[arg(long)]
    allow_commands: bool,
}

struct Rows<'a> {
    kept: Vec<&'a Column>,
    predictions: Predictions,
}

enum Cell<'a> {
    Text(&'a str),
    Number(f64),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let table = input::table_file(&self.table)?.parse()?;
        let kept = self.keep.iter().map(|name| table.column(name)).collect::<Result<_>>()?;
        if self
            .output
            .as_ref()
            .is_some_and(|output| fs::canonicalize(output).ok() == fs::canonicalize(&self.table).ok())
        {
            return Err(Error::invalid("--output would overwrite the table").hint("name another file"));
        }
        let client = context.client()?;
        let found = super::model::find(&client, &self.model)?;
        let trust = Trust { commands: self.allow_commands };
        let rows = Rows { kept, predictions: predict(&client, &found.files, &table, trust)? };
        let header = rows.header();
        if let Some(twice) =
            header.iter().enumerate().find_map(|(at, name)| header[..at].contains(name).then_some(name))
        {
            return Err(Error::invalid(format!("the output would have two columns named {twice:?}"))
                .hint("leave it out of --keep"));
        }
        match self.output {
            None if context.output.json => context.output.show(&rows.objects(), |_| String::new()),
            None => written(rows.write(io::stdout().lock())).map(|()| Answer::Yes),
            Some(path) => {
                let doing = format!("cannot write {}", path.display());
                // A hard link to the table would be written through, so an old file goes first.
                if path.symlink_metadata().is_ok_and(|old| old.is_file() && old.nlink() > 1) {
                    fs::remove_file(&path).or_fail(Code::InvalidInput, &doing)?;
                }
                rows.write(File::create(&path).or_fail(Code::InvalidInput, &doing)?)
                    .or_fail(Code::Unavailable, &doing)?;
                let report =
                    json!({"model": found.model, "rows": table.rows(), "output": path.to_string_lossy()});
                context
                    .output
                    .show(&report, |_| format!("Wrote {} predictions to {}.", table.rows(), path.display()))
            }
        }
    }
}

pub fn predict(client: &Client, files: &Stored, table: &Table, trust: Trust) -> Result<Predictions> {
    Loaded::fetch(client, files, trust)?.predictor.predict(table, input::cores())
}

impl Rows<'_> {
    fn header(&self) -> Vec<String> {
        let mut header: Vec<_> = self.kept.iter().map(|column| column.name().to_owned()).collect();
        header.push("prediction".to_owned());
        if let Predictions::Classes { classes, .. } = &self.predictions {
            header.extend(classes.iter().map(|class| format!("proba_{class}")));
        }
        header
    }

    fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        let numbers = match &self.predictions {
            Predictions::Values(values) => &values[row..=row],
            Predictions::Classes { classes, probabilities } => {
                &probabilities[row * classes.len()..][..classes.len()]
            }
        };
        let texts = self.kept.iter().map(move |column| column.text(row)).chain(self.predictions.label(row));
        texts.map(Cell::Text).chain(numbers.iter().copied().map(Cell::Number))
    }

    fn write(&self, to: impl Write) -> io::Result<()> {
        let mut csv = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(to);
        let io_error = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        csv.write_record(self.header().iter().map(|name| spreadsheet_safe(name).into_owned()))
            .map_err(io_error)?;
        let mut escaped = 0;
        for row in 0..self.predictions.rows() {
            for cell in self.cells(row) {
                let text = match cell {
                    Cell::Text(text) => {
                        let safe = spreadsheet_safe(text);
                        escaped += usize::from(safe != text);
                        safe
                    }
                    Cell::Number(number) => Cow::Owned(format!("{number:?}")),
                };
                csv.write_field(text.as_bytes()).map_err(io_error)?;
            }
            csv.write_record(None::<&[u8]>).map_err(io_error)?;
        }
        if escaped > 0 {
            note(format!(
                "note: {escaped} cells got a leading ' so that no spreadsheet runs them; --json gives them unchanged"
            ));
        }
        csv.flush()
    }

    fn objects(&self) -> Vec<Map<String, Value>> {
        let header = self.header();
        let value = |cell| match cell {
            Cell::Text(text) => json!(text),
            Cell::Number(number) => json!(number),
        };
        (0..self.predictions.rows())
            .map(|row| header.iter().cloned().zip(self.cells(row).map(value)).collect())
            .collect()
    }
}
