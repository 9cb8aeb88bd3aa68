//! JSON Lines, and a JSON array of objects. Each object is a row.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use graven_values::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::cells::Cells;
use crate::decode::line_ends;
use crate::format::{Sheet, empty};
use crate::limits;
use crate::spelling::shown;
use crate::stream::Texts;

const ONE_A_LINE: &str = "write one object on each line, or one array of objects, with null for a gap";

pub fn read_lines(text: &str, file: &str) -> Result<Sheet> {
    let mut keys = Keys::default();
    let sheet = lines(text, 1, file, &mut keys)?;
    refuse_table_in_one_object(&sheet, file).map(|()| sheet)
}

pub fn read_array(text: &str, file: &str) -> Result<Sheet> {
    let objects: Vec<&RawValue> =
        serde_json::from_str(text).map_err(|cause| broken(&cause, cause.line() as u32, file))?;
    let mut keys = Keys::default();
    let mut rows = Rows::new(&mut keys, file);
    let (mut line, mut counted) = (1, 0);
    for object in objects.into_iter().map(RawValue::get) {
        let start = object.as_ptr() as usize - text.as_ptr() as usize;
        (line, counted) = (line + line_ends(&text[counted..start]), start);
        rows.add(object, line)?;
    }
    if rows.columns.is_empty() { Err(empty(file)) } else { Ok(rows.finish()) }
}

/// The rows in sheets of about `size` bytes. Any row may bring a new key, so a file of several sheets
/// is first read through for its keys, and then `again`.
pub fn stream(
    mut texts: Texts,
    again: impl FnOnce() -> Result<Texts>,
    size: usize,
) -> Result<Box<dyn Iterator<Item = Result<Sheet>> + Send>> {
    let end = texts.lines_up_to(size)?.unwrap_or_default();
    if texts.ends_at(end) {
        return Ok(Box::new(std::iter::once(read_lines(texts.held(), texts.name()))));
    }
    let mut keys = Keys::default();
    while next_sheet(&mut texts, &mut keys, size)?.is_some() {}
    let mut texts = again()?;
    Ok(Box::new(std::iter::from_fn(move || next_sheet(&mut texts, &mut keys, size).transpose())))
}

fn next_sheet(texts: &mut Texts, keys: &mut Keys, size: usize) -> Result<Option<Sheet>> {
    let Some(end) = texts.lines_up_to(size)? else { return Ok(None) };
    let sheet = lines(&texts.held()[..end], texts.line(), texts.name(), keys)?;
    texts.consume(end).map(|()| Some(sheet))
}

fn lines(text: &str, first: u32, file: &str, keys: &mut Keys) -> Result<Sheet> {
    let mut rows = Rows::new(keys, file);
    for (object, line) in text.lines().zip(first..).filter(|(object, _)| !object.trim().is_empty()) {
        rows.add(object, line)?;
    }
    Ok(rows.finish())
}

/// pandas writes `{"x": {"0": 1, "1": 2}}` unless told otherwise, and others `{"x": [1, 2]}`.
fn refuse_table_in_one_object(sheet: &Sheet, file: &str) -> Result<()> {
    let holds_rows = |(name, cells): (&String, &Cells)| {
        name.rsplit_once('.').is_some_and(|(_, row)| row.parse::<u64>().is_ok())
            || cells.dictionary.cell(0).starts_with('[')
    };
    if sheet.rows() == 1 && sheet.names.iter().zip(&sheet.columns).all(holds_rows) {
        return Err(Error::invalid(format!("{file} is one JSON object that holds all the rows"))
            .hint(format!("{ONE_A_LINE}; in pandas, give orient=\"records\"")));
    }
    Ok(())
}

fn broken(cause: &serde_json::Error, line: u32, file: &str) -> Error {
    let cause = cause.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    Error::invalid(format!("line {line} of {file} is not valid JSON: {cause}")).hint(ONE_A_LINE)
}

/// The columns' names, in the order in which they first occur.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

struct Rows<'a> {
    keys: &'a mut Keys,
    file: &'a str,
    /// Each is filled up with gaps only when it gets its next cell.
    columns: Vec<Cells>,
    lines: Vec<u32>,
    filled: usize,
    /// The dotted name of the value at hand.
    path: String,
}

impl<'a> Rows<'a> {
    fn new(keys: &'a mut Keys, file: &'a str) -> Self {
        let columns = keys.names.iter().map(|_| Cells::default()).collect();
        Self { keys, file, columns, lines: Vec::new(), filled: 0, path: String::new() }
    }

    fn add(&mut self, object: &str, line: u32) -> Result<()> {
        if !object.trim_start().starts_with('{') {
            let (file, value) = (self.file, shown(object.trim()));
            return Err(Error::invalid(format!("line {line} of {file} is not a JSON object: {value}"))
                .hint(ONE_A_LINE));
        }
        self.lines.push(line);
        self.add_members(object, line, 1)?;
        limits::check_density(self.lines.len(), self.columns.len(), self.filled, self.file)
    }

    fn add_members(&mut self, object: &str, line: u32, depth: usize) -> Result<()> {
        let file = self.file;
        if depth > limits::JSON_DEPTH {
            let most = limits::JSON_DEPTH;
            return Err(Error::invalid(format!(
                "line {line} of {file} nests objects past the limit of {most} levels"
            ))
            .hint("flatten the objects"));
        }
        let broken = |cause| broken(&cause, line, file);
        let Members(members) = serde_json::from_str(object).map_err(broken)?;
        let stem = self.path.len();
        for (Text(key), value) in members {
            self.path.push_str(&key);
            let value = value.get();
            match value.as_bytes()[0] {
                b'{' => {
                    self.path.push('.');
                    self.add_members(value, line, depth + 1)?;
                }
                b'"' => _ = self.push(&serde_json::from_str::<Text>(value).map_err(broken)?.0, line)?,
                b'n' => _ = self.push("", line)?,
                b'[' | b't' | b'f' => _ = self.push(value, line)?,
                _ => self.push(value, line)?.has_fractions |= value.contains('.'),
            }
            self.path.truncate(stem);
        }
        Ok(())
    }

    fn push(&mut self, cell: &str, line: u32) -> Result<&mut Cells> {
        let (place, file) = (self.place(line)?, self.file);
        limits::check_cell(cell, line, file)?;
        let (cells, row) = (&mut self.columns[place], self.lines.len() - 1);
        if cells.codes.len() > row {
            return Err(Error::invalid(format!(
                "line {line} of {file} has the key {} twice",
                shown(&self.path)
            ))
            .hint("remove or rename one of them"));
        }
        self.lines[cells.codes.len()..row].iter().for_each(|&line| cells.push("", line));
        cells.push(cell, line);
        self.filled += 1;
        Ok(cells)
    }

    fn place(&mut self, line: u32) -> Result<usize> {
        if let Some(&place) = self.keys.places.get(&self.path) {
            return Ok(place);
        }
        let (place, file, most) = (self.columns.len(), self.file, limits::KEY_BYTES);
        if self.path.len() > most {
            return Err(Error::invalid(format!(
                "line {line} of {file} has a key past the limit of {most} bytes"
            ))
            .hint("shorten the key"));
        }
        limits::check_width(place + 1, file)?;
        limits::check_density(self.lines.len(), place + 1, self.filled, file)?;
        self.keys.names.push(self.path.clone());
        self.keys.places.insert(self.path.clone(), place);
        self.columns.push(Cells::default());
        Ok(place)
    }

    fn finish(mut self) -> Sheet {
        for cells in &mut self.columns {
            self.lines[cells.codes.len()..].iter().for_each(|&line| cells.push("", line));
        }
        Sheet {
            names: self.keys.names.clone(),
            columns: self.columns,
            decimal_point_usual: true,
            titles: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members in order. Their values stay as written, so that a long id keeps its digits.
struct Members<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
