//! A file of any size as a run of tables.

mod input;
mod texts;

pub use self::texts::Texts;

use std::fs::File;
use std::io::Read;
use std::iter::{Peekable, once};

use graven_values::Result;

use self::input::{Input, Stored};
use crate::arrow::parquet;
use crate::format::{Format, Sheet, no_rows};
use crate::table::Table;
use crate::threads::Threads;
use crate::totals::Totals;
use crate::typing::Typing;
use crate::{delimited, json, limits};

const BATCH_BYTES: usize = 4 << 20;

type Sheets = Box<dyn Iterator<Item = Result<Sheet>> + Send>;

/// A file's rows in order, in one or more tables of a few MB that have the same columns.
///
/// Their values are those that `Table::parse` gives for the whole file. Where later rows show that
/// earlier ones were misread, the batch or that column of it fails, so a result is sure only once the
/// last batch has come. Nothing follows an error.
pub struct Batches {
    name: String,
    size: usize,
    sheets: Option<Peekable<Sheets>>,
    /// The file, if it can be read again and has not been.
    again: Option<Stored>,
    typing: Typing,
    totals: Totals,
}

impl Batches {
    /// `name` is for messages.
    pub fn open(file: File, name: &str) -> Result<Self> {
        Self::start(Input::of_file(file, name)?, BATCH_BYTES)
    }

    /// For what can be read only once. Parquet and JSON Lines are first copied to a temporary file.
    pub fn from_reader(reader: Box<dyn Read + Send>, name: &str) -> Result<Self> {
        Self::start(Input::new(reader, None, name)?, BATCH_BYTES)
    }

    /// As `open`, with batches of about `size` bytes of the file.
    pub fn with_size(file: File, name: &str, size: usize) -> Result<Self> {
        Self::start(Input::of_file(file, name)?, size.max(1))
    }

    fn start(mut input: Input, size: usize) -> Result<Self> {
        if input.format == Format::JsonLines || input.format == Format::Parquet {
            input = input.spooled()?;
        }
        let (name, again) = (input.name.clone(), input.stored.clone());
        let mut sheets = sheets(input, size)?.peekable();
        match sheets.peek() {
            None => return Err(no_rows(&name)),
            Some(Err(error)) => return Err(error.clone()),
            Some(Ok(_)) => {}
        }
        Ok(Self {
            name,
            size,
            sheets: Some(sheets),
            again,
            typing: Typing::default(),
            totals: Totals::default(),
        })
    }

    fn table(&mut self, sheet: Sheet, is_last: bool) -> Result<Table> {
        let threads = threads_for(&sheet);
        let drafts = self.typing.draft(sheet, &self.name, &threads)?;
        if !is_last
            && self.again.is_some()
            && self.typing.doubts(&drafts)
            && let Some(file) = self.again.take()
        {
            self.typing.learn(survey(&file, &self.name, self.size)?);
        }
        let table = self.typing.finish(drafts, &self.name);
        if is_last {
            self.totals.refuse(&table)?;
        } else {
            self.totals.add(&table);
        }
        Ok(table)
    }
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        let mut sheets = self.sheets.take()?;
        let table = sheets.next()?.and_then(|sheet| self.table(sheet, sheets.peek().is_none()));
        self.sheets = table.is_ok().then_some(sheets);
        Some(table)
    }
}

/// Those that have rows.
fn sheets(input: Input, size: usize) -> Result<Sheets> {
    let name = input.name.clone();
    let sheets: Sheets = match (input.format, input.stored.clone()) {
        (Format::Delimited, _) => Box::new(delimited::stream(Texts::new(input), size)?),
        (Format::JsonLines, Some(file)) => {
            Box::new(json::stream(Texts::new(input), || Ok(Texts::new(file.input(&name)?)), size)?)
        }
        (Format::Parquet, Some(file)) if !input.is_gzip => {
            Box::new(parquet::stream(file.handle(&name)?, &name, size)?)
        }
        _ => Box::new(once(Sheet::parse(&input.whole()?, &name, limits::TEXT_BYTES).map(|(sheet, _)| sheet))),
    };
    Ok(Box::new(sheets.filter(|sheet| !sheet.as_ref().is_ok_and(|sheet| sheet.rows() == 0))))
}

/// What all the rows show of how the columns are written.
fn survey(file: &Stored, name: &str, size: usize) -> Result<Typing> {
    let mut typing = Typing::default();
    for sheet in sheets(file.input(name)?, size)? {
        let sheet = sheet?;
        let threads = threads_for(&sheet);
        typing.draft(sheet, name, &threads)?;
    }
    Ok(typing)
}

fn threads_for(sheet: &Sheet) -> Threads {
    Threads::for_bytes(sheet.rows() * sheet.columns.len() * 8)
}
