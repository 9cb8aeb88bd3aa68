mod batches;
mod categories;
mod diff;
mod diff_edits;
mod files;
mod frames;
mod hashes;
mod json;
mod properties;
mod refusals;
mod values;

use std::io::Write;

use graven_table::{Kind, Table};
use graven_values::Result;

fn parse(bytes: impl AsRef<[u8]>) -> Result<Table> {
    Table::parse(bytes.as_ref(), "t.csv")
}

fn table(bytes: impl AsRef<[u8]>) -> Table {
    parse(bytes).unwrap()
}

/// A table whose column `x` holds these cells.
fn with_x(cells: &[&str]) -> Table {
    let rows: String = cells.iter().map(|cell| format!("\"{cell}\",k\n")).collect();
    table(format!("x,key\n{rows}"))
}

fn names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(|column| column.name()).collect()
}

/// Every column's name, kind and values.
fn typed(table: &Table) -> Vec<String> {
    let columns = table.columns().iter().map(|column| match column.kind() {
        Kind::Number => format!("{} numbers {:?}", column.name(), column.numbers().unwrap()),
        Kind::Date => format!("{} dates {:?}", column.name(), column.dates().unwrap()),
        Kind::Text => format!("{} {:?}", column.name(), column.categories()),
    });
    columns.collect()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, words: &[&str]) {
    let error = result.unwrap_err();
    let said = format!("{error}\n{}", error.hint.as_ref().expect("a hint"));
    for word in words {
        assert!(said.contains(word), "{word:?} is not in: {said}");
    }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
