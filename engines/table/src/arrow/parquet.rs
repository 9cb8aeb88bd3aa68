//! Parquet files.

use std::fmt::Display;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use graven_values::{Code, Error, OrFail, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::Frame;
use crate::format::Sheet;
use crate::limits;
use crate::threads::Threads;

const BATCH_ROWS: usize = 1 << 16;

/// A CSV file's first column may be called PAR1, but no control character follows that.
pub fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1\x15") || (bytes.starts_with(b"PAR1") && bytes.ends_with(b"\0PAR1"))
}

pub fn read(bytes: &[u8], name: &str, most: usize) -> Result<(Sheet, Threads)> {
    let damaged = |cause: &dyn Display| damaged(name, cause);
    guarded(name, || {
        let file = ParquetRecordBatchReaderBuilder::try_new(Bytes::copy_from_slice(bytes))
            .map_err(|cause| damaged(&cause))?;
        let groups = file.metadata().row_groups().iter();
        let rows = groups.fold(0usize, |rows, group| rows.saturating_add(group.num_rows() as usize));
        let schema = file.schema().clone();
        let batches = file.with_batch_size(BATCH_ROWS).build().map_err(|cause| damaged(&cause))?;
        super::sheet(&schema, rows, batches.map(|batch| batch.map_err(|cause| damaged(&cause))), name, most)
    })
}

/// The file's rows, in sheets of about `size` bytes.
pub fn stream(
    file: File,
    name: &str,
    size: usize,
) -> Result<impl Iterator<Item = Result<Sheet>> + Send + use<>> {
    let mut batches = guarded(name, || {
        let file = ParquetRecordBatchReaderBuilder::try_new(file).map_err(|cause| damaged(name, &cause))?;
        let groups = file.metadata().row_groups().iter();
        let widest = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max();
        let row_bytes = (widest.unwrap_or_default() as usize).max(file.schema().fields().len() * 8).max(1);
        file.with_batch_size((size / row_bytes).max(1)).build().map_err(|cause| damaged(name, &cause))
    })?;
    let (name, mut above) = (name.to_owned(), 0);
    Ok(std::iter::from_fn(move || {
        let next = || {
            let Some(batch) = batches.next() else { return Ok(None) };
            let batch = batch.map_err(|cause| damaged(&name, &cause))?;
            let (schema, rows) = (batch.schema(), batch.num_rows());
            let (mut sheet, _) =
                super::sheet(&schema, rows, [Ok(batch)].into_iter(), &name, limits::TEXT_BYTES)?;
            sheet.columns.iter_mut().for_each(|cells| cells.dictionary.shift_lines(above));
            above = limits::line_after(above, rows, &name)?;
            Ok(Some(sheet))
        };
        guarded(&name, next).transpose()
    }))
}

/// The decoder panics on some damaged pages.
fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged(name, &"its pages are damaged")))
}

fn damaged(name: &str, cause: &dyn Display) -> Error {
    Error::invalid(format!("{name} is a Parquet file that cannot be read: {cause}"))
        .hint("copy it again, or save it again with snappy, zstd, gzip, lz4 or no compression")
}

/// Not compressed, because the blob store does that, and finds more that repeats in plain pages.
pub fn write(frame: &Frame) -> Result<Vec<u8>> {
    let write = || {
        let mut writer = ArrowWriter::try_new(Vec::new(), frame.schema.clone(), None)?;
        frame.batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.into_inner()
    };
    write().or_fail(Code::InvalidInput, format_args!("cannot store {} as Parquet", frame.name))
}
