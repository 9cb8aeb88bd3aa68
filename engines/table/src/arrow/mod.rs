//! Data frames and Parquet files, both as Arrow record batches.
//!
//! A column is read as it would be from the same frame saved as CSV, so a model suits either.

mod builder;
mod numbers;
pub(crate) mod parquet;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema, SchemaRef};
use graven_values::{Error, Result};

use self::builder::Builder;
use crate::format::Sheet;
use crate::threads::Threads;
use crate::{Table, limits};

/// A data frame whose columns are all of types that a table can hold.
pub struct Frame {
    name: String,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Frame {
    /// Every batch has this schema. `name` is for messages.
    pub fn new(name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        builders(&schema, name)?;
        let frame = Self { name: name.to_owned(), schema, batches };
        if frame.rows() == 0 {
            return Err(Error::invalid(format!("{name} has no rows")).hint("give at least one row"));
        }
        Ok(frame)
    }

    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.schema.fields().iter().map(|field| field.name().as_str())
    }

    /// Whether the column was given as strings, whatever they spell.
    pub fn holds_strings(&self, column: &str) -> bool {
        let field = self.schema.fields().iter().find(|field| field.name().trim() == column);
        field.is_some_and(|field| plain(field.data_type()).is_string())
    }

    pub fn table(&self) -> Result<Table> {
        let batches = self.batches.iter().cloned().map(Ok);
        let (sheet, threads) = sheet(&self.schema, self.rows(), batches, &self.name, limits::TEXT_BYTES)?;
        Table::from_sheet(sheet, &self.name, &threads)
    }

    /// A Parquet file that `Table::parse` reads as this frame's table.
    pub fn to_parquet(&self) -> Result<Vec<u8>> {
        parquet::write(self)
    }
}

/// The type of the values, however they are encoded.
fn plain(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { plain(values) } else { data_type }
}

/// The places of the columns that hold data, each with its builder.
fn builders(schema: &Schema, name: &str) -> Result<Vec<(usize, Builder)>> {
    // pandas stores its row labels under such names. They would leak the order of a sorted table.
    let fields = schema.fields().iter().enumerate();
    let builders =
        fields.filter(|(_, field)| !field.name().starts_with("__index_level_")).map(|(at, field)| {
            let refusal = || {
                let (column, kind) = (field.name(), field.data_type());
                Error::invalid(format!(
                    "column {column:?} of {name} is of type {kind}, which a table cannot hold"
                ))
                .hint("drop it, or turn it into columns of numbers, booleans, dates or strings")
            };
            Ok((at, Builder::new(plain(field.data_type())).ok_or_else(refusal)?))
        });
    let builders = builders.collect::<Result<Vec<_>>>()?;
    if !(1..=limits::COLUMNS).contains(&builders.len()) {
        return Err(Error::invalid(format!("{name} has {} columns", builders.len()))
            .hint(format!("give from 1 to {} columns", limits::COLUMNS)));
    }
    Ok(builders)
}

/// There may be `most` bytes of text, and half as many cells, as in a CSV file of that size.
fn sheet(
    schema: &Schema,
    rows: usize,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    name: &str,
    most: usize,
) -> Result<(Sheet, Threads)> {
    let mut builders = builders(schema, name)?;
    let too_large = || {
        Error::invalid(format!(
            "{name} is past the limit of {} cells or {} MiB of text",
            most / 2,
            most >> 20
        ))
        .hint("use fewer rows")
    };
    let cells = rows.saturating_mul(builders.len());
    if cells > most / 2 {
        return Err(too_large());
    }
    let threads = Threads::for_bytes(cells * 8);
    for batch in batches {
        let batch = batch?;
        threads.map(builders.iter_mut().collect(), |(at, builder)| builder.add(batch.column(*at), most));
        if builders.iter().map(|(_, builder)| builder.text_bytes).sum::<usize>() > most {
            return Err(too_large());
        }
    }
    let named = builders.into_iter().map(|(at, builder)| (schema.field(at).name().clone(), builder.finish()));
    let (names, columns) = named.unzip();
    Ok((Sheet { names, columns, decimal_point_usual: true, titles: Vec::new() }, threads))
}
