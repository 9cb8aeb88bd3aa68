//! A model that is a program: a table goes in as CSV, and predictions come out as CSV.

mod answer;

use std::fs;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use graven_domain::job::Exit;
use graven_host::{Launch, Process, Slot};
use graven_learners::Predictions;
use graven_table::{Column, Kind, Table};
use graven_values::{Code, Error, OrFail, Result};

use crate::Trust;
use crate::manifest::Manifest;

const DEFAULT_SECONDS: u32 = 600;
const INPUT: &str = "{input}";
const OUTPUT: &str = "{output}";

pub struct Command {
    folder: PathBuf,
    pub manifest: Manifest,
}

impl Command {
    pub fn open(folder: &Path, manifest: Manifest, trust: Trust) -> Result<Self> {
        trust.allows(&manifest.command)?;
        Ok(Self { folder: folder.to_owned(), manifest })
    }

    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        let doing = "cannot write the table for the model's command";
        let scratch = tempfile::tempdir().or_fail(Code::Unavailable, doing)?;
        let folder = path::absolute(scratch.path()).or_fail(Code::Unavailable, doing)?;
        let (input, output) = (folder.join("input.csv"), folder.join("output.csv"));
        write(&self.columns(table)?, table.rows(), &input).or_fail(Code::Unavailable, doing)?;
        self.run(self.arguments(&input.to_string_lossy(), &output.to_string_lossy()))?;
        answer::read(&fs::read(output).unwrap_or_default(), table.rows(), &self.manifest.classes)
    }

    /// Each under the name that the model knows it by. A model is never shown its target.
    fn columns<'a>(&'a self, table: &'a Table) -> Result<Vec<(&'a str, &'a Column)>> {
        let columns = &self.manifest.columns;
        if !columns.is_empty() {
            return columns.iter().map(|name| Ok((name.as_str(), table.column(name)?))).collect();
        }
        Ok(self.manifest.all_but_target(table).into_iter().map(|column| (column.name(), column)).collect())
    }

    /// A file that the command does not name becomes its stdin or stdout. The shell that opens it
    /// gets every name as an argument, and reads none as code.
    fn arguments(&self, input: &str, output: &str) -> Vec<String> {
        let command = &self.manifest.command;
        let filled = command.iter().map(|word| word.replace(INPUT, input).replace(OUTPUT, output));
        let redirections: String = [(INPUT, r#" <"$input""#), (OUTPUT, r#" >"$output""#)]
            .into_iter()
            .filter(|(placeholder, _)| !command.iter().any(|word| word.contains(placeholder)))
            .map(|(_, redirection)| redirection)
            .collect();
        if redirections.is_empty() {
            return filled.collect();
        }
        let script = format!(r#"input=$1 output=$2; shift 2; exec "$@"{redirections}"#);
        ["/bin/sh", "-c", &script, "predict", input, output]
            .map(str::to_owned)
            .into_iter()
            .chain(filled)
            .collect()
    }

    fn run(&self, command: Vec<String>) -> Result<()> {
        let seconds = self.manifest.seconds.unwrap_or(DEFAULT_SECONDS);
        let time_limit = Some(Duration::from_secs(seconds.into()));
        let launch = Launch { command, folder: self.folder.clone(), env: Vec::new(), time_limit };
        let mut process = Process::spawn(launch, &Slot::default())?;
        while !process.poll(Duration::from_secs(1)).over {}
        let ended = process.finish()?;
        let failed =
            |how: String| Error::invalid(format!("the model's command {:?} {how}", self.manifest.command));
        let cause = ended.last_error_line.map(|line| format!(": {line}")).unwrap_or_default();
        match ended.exit {
            _ if ended.timed_out => Err(failed(format!("did not finish in {seconds} s"))
                .hint(format!("predict fewer rows at a time, or raise `seconds` in {}", Manifest::FILE))),
            Exit::Status(0) => Ok(()),
            Exit::Status(status) => Err(failed(format!("exited with status {status}{cause}"))),
            Exit::Signal(signal) => Err(failed(format!("was ended by signal {signal}{cause}"))),
        }
    }
}

/// Plain CSV however the table was saved: `1.234,5` becomes `1234.5`, and a gap among numbers is empty.
fn write(columns: &[(&str, &Column)], rows: usize, file: &Path) -> csv::Result<()> {
    let mut csv = csv::Writer::from_path(file)?;
    csv.write_record(columns.iter().map(|(name, _)| name))?;
    let numbers = |column: &Column| Some(column.numbers().ok()?.into_owned());
    let numbers: Vec<_> =
        columns.iter().map(|(_, column)| (column.kind() == Kind::Number).then(|| numbers(column))?).collect();
    for row in 0..rows {
        for ((_, column), numbers) in columns.iter().zip(&numbers) {
            let text = column.text(row).trim();
            match numbers.as_ref().map(|numbers| numbers[row]) {
                Some(number) if number.is_nan() => csv.write_field(""),
                Some(number) if text.parse() != Ok(number) => csv.write_field(number.to_string()),
                _ => csv.write_field(text),
            }?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    Ok(csv.flush()?)
}
