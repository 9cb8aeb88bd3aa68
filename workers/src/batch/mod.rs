//! Predicts for a file of any size in bounded memory, or for every table of a dataset version.
//!
//! A file is read, predicted and written a part at a time, by three stages that run side by side.

mod dataset;
mod part;
mod spool;
mod writer;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::mpsc;
use std::thread::{self, Scope};

use graven_domain::market::learnware::Format;
use graven_domain::prediction::PredictedTable;
use graven_models::Predictor;
use graven_table::{Batches, Table};
use graven_values::{Code, Error, OrFail, Result};

pub use self::dataset::{DatasetJob, JobReport};
use self::part::Part;
use self::spool::Spool;
pub use self::writer::Form;
use self::writer::Writer;
use crate::Stop;

pub struct Batch<'a> {
    pub predictor: &'a Predictor,
    /// Columns to copy into the output.
    pub keep: &'a [String],
    pub threads: usize,
    pub stop: &'a Stop,
}

pub struct Outcome {
    pub table: PredictedTable,
    /// Cells that got a leading apostrophe, so that no spreadsheet runs them.
    pub escaped: usize,
}

/// A file that has no name, and is gone once it is closed.
pub fn temporary_file() -> Result<File> {
    let made = tempfile::tempfile().or_fail(Code::Unavailable, "cannot make a temporary file");
    made.map_err(|error| error.hint("set TMPDIR to a folder with room"))
}

impl Batch<'_> {
    /// `name` is the input's, for messages.
    pub fn run(&self, input: File, name: &str, form: Form, to: &mut dyn Write) -> Result<Outcome> {
        let doing = format!("cannot read {name}");
        let mut input = rereadable(input, &doing)?;
        let stamp = |file: &File| file.metadata().ok().map(|facts| (facts.len(), facts.modified().ok()));
        let before = stamp(&input);
        let tables = Batches::open(input.try_clone().or_fail(Code::Unavailable, &doing)?, name)?;
        let mut writer = Writer::new(to, form, self.threads);
        thread::scope(|scope| {
            let parts = ahead(scope, self.parts(ahead(scope, tables)));
            self.write(parts, &mut writer)
        })?;
        let mut hasher = blake3::Hasher::new();
        input.rewind().and_then(|()| hasher.update_reader(&input)).or_fail(Code::Unavailable, &doing)?;
        if stamp(&input) != before {
            return Err(Error::conflict(format!("{name} changed while it was read"))
                .hint("predict again once nothing writes to it"));
        }
        writer.finish(hasher.finalize().into())
    }

    fn parts(
        &self,
        tables: impl Iterator<Item = Result<Table>> + Send,
    ) -> impl Iterator<Item = Result<Part>> + Send {
        let mut done = 0;
        tables.map(move |table| {
            self.stop.check()?;
            let table = table?;
            let part = Part::new(&table, self).map_err(|error| match done {
                0 => error,
                _ => Error { message: format!("{error}, in the part that follows row {done}"), ..error },
            });
            done += table.rows();
            part
        })
    }

    /// A model that gives labels alone may name a class in its last part that the header must have.
    fn write(&self, mut parts: impl Iterator<Item = Result<Part>>, writer: &mut Writer) -> Result<()> {
        if matches!(self.predictor.format(), Format::Graven | Format::Lightgbm) {
            return parts.try_for_each(|part| writer.add(&part?));
        }
        Spool::of(parts)?.parts()?.try_for_each(|part| self.stop.check().and_then(|()| writer.add(&part?)))
    }
}

/// The same items up to the first error, made on a thread of their own, one ahead of their use.
fn ahead<'s, T: Send + 's>(
    scope: &'s Scope<'s, '_>,
    mut items: impl Iterator<Item = Result<T>> + Send + 's,
) -> mpsc::IntoIter<Result<T>> {
    let (send, receive) = mpsc::sync_channel(0);
    scope.spawn(move || {
        items.all(|item| {
            let is_sound = item.is_ok();
            send.send(item).is_ok() && is_sound
        })
    });
    receive.into_iter()
}

/// A pipe can be read only once, and Parquet not from the start, so a pipe's bytes are kept in a file.
fn rereadable(mut input: File, doing: &str) -> Result<File> {
    if input.metadata().or_fail(Code::InvalidInput, doing)?.is_file() {
        return Ok(input);
    }
    let mut copy = temporary_file()?;
    io::copy(&mut input, &mut copy).and_then(|_| copy.rewind()).or_fail(Code::InvalidInput, doing)?;
    Ok(copy)
}
