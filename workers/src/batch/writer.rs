//! Writes parts as CSV or JSON, and hashes what it writes.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::panic::resume_unwind;
use std::thread;

use graven_domain::prediction::PredictedTable;
use graven_table::spreadsheet_safe;
use graven_values::{Code, Error, Hash, OrFail, Result};
use serde_json::{Map, Value, json};

use super::Outcome;
use super::part::Part;

/// Fewer are spelt sooner than a thread starts.
const ROWS_PER_THREAD: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Csv,
    /// One list, of an object for each row.
    Json,
}

pub struct Writer<'a> {
    to: &'a mut dyn Write,
    form: Form,
    threads: usize,
    /// Empty until the first part.
    header: Vec<String>,
    hasher: blake3::Hasher,
    rows: usize,
    escaped: usize,
}

/// Some rows' bytes, and how many of their cells were escaped.
type Spelt = (Vec<u8>, usize);

impl<'a> Writer<'a> {
    pub fn new(to: &'a mut dyn Write, form: Form, threads: usize) -> Self {
        Self { to, form, threads, header: Vec::new(), hasher: blake3::Hasher::new(), rows: 0, escaped: 0 }
    }

    pub fn add(&mut self, part: &Part) -> Result<()> {
        if self.header.is_empty() {
            self.begin(part.header())?;
        } else if self.header != part.header() {
            return Err(Error::internal("the model's classes differ between parts of the table"));
        }
        let (rows, form, header, before) = (part.predictions.rows(), self.form, &self.header, self.rows);
        let share = rows.div_ceil(self.threads.max(1)).max(ROWS_PER_THREAD);
        let spell = |first: usize| match (form, first..rows.min(first + share)) {
            (Form::Csv, rows) => csv_lines(part, rows),
            (Form::Json, rows) => json_objects(part, rows, header, before),
        };
        let spelt: Vec<_> = thread::scope(|scope| {
            let others: Vec<_> =
                (share..rows).step_by(share).map(|first| scope.spawn(move || spell(first))).collect();
            let others =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [spell(0)].into_iter().chain(others).collect()
        });
        for some in spelt {
            let (bytes, escaped) = some.or_fail(Code::Internal, "cannot spell the predictions")?;
            self.escaped += escaped;
            self.put(&bytes)?;
        }
        self.rows += rows;
        Ok(())
    }

    pub fn finish(mut self, input: Hash) -> Result<Outcome> {
        if self.form == Form::Json {
            self.put(b"]\n")?;
        }
        written(self.to.flush())?;
        let table = PredictedTable { input, output: self.hasher.finalize().into(), rows: self.rows as u64 };
        Ok(Outcome { table, escaped: self.escaped })
    }

    fn begin(&mut self, header: Vec<String>) -> Result<()> {
        if let Some((_, twice)) = header.iter().enumerate().find(|(at, name)| header[..*at].contains(name)) {
            return Err(Error::invalid(format!("the output would have two columns named {twice:?}"))
                .hint("leave it out of --keep"));
        }
        let mut start = Vec::new();
        match self.form {
            Form::Json => start.push(b'['),
            Form::Csv => csv::Writer::from_writer(&mut start)
                .write_record(header.iter().map(|name| spreadsheet_safe(name).into_owned()))
                .or_fail(Code::Internal, "cannot spell the header")?,
        }
        self.header = header;
        self.put(&start)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        written(self.to.write_all(bytes))
    }
}

/// A reader that has seen enough, as `head` does, interrupts the work.
fn written(result: io::Result<()>) -> Result<()> {
    let is_unread = result.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::BrokenPipe);
    result.or_fail(if is_unread { Code::Interrupted } else { Code::Unavailable }, "cannot write the output")
}

fn csv_lines(part: &Part, rows: Range<usize>) -> io::Result<Spelt> {
    let (mut csv, mut escaped, mut digits) = (csv::Writer::from_writer(Vec::new()), 0, String::new());
    for row in rows {
        for text in part.texts(row) {
            let safe = spreadsheet_safe(text);
            escaped += usize::from(safe.len() != text.len());
            csv.write_field(safe.as_bytes())?;
        }
        for number in part.numbers(row) {
            digits.clear();
            write!(digits, "{number:?}").map_err(io::Error::other)?;
            csv.write_field(&digits)?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    Ok((csv.into_inner().map_err(|cause| cause.into_error())?, escaped))
}

/// `before` rows came in earlier parts.
fn json_objects(part: &Part, rows: Range<usize>, header: &[String], before: usize) -> io::Result<Spelt> {
    let mut bytes = Vec::new();
    for row in rows {
        bytes.extend((before + row > 0).then_some(b','));
        let cells =
            part.texts(row).map(Value::from).chain(part.numbers(row).iter().map(|number| json!(number)));
        serde_json::to_writer(&mut bytes, &header.iter().cloned().zip(cells).collect::<Map<_, _>>())?;
    }
    Ok((bytes, 0))
}
