//! Parquet files.

use std::fmt::Display;
use std::panic::catch_unwind;

use bytes::Bytes;
use graven_values::{Code, Error, OrFail, Result};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::Frame;
use crate::table::Sheet;
use crate::threads::Threads;

const BATCH_ROWS: usize = 1 << 16;

/// A CSV file's first column may be called PAR1, but no control character follows that.
pub fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1\x15") || (bytes.starts_with(b"PAR1") && bytes.ends_with(b"\0PAR1"))
}

pub fn read(bytes: &[u8], name: &str, most: usize) -> Result<(Sheet, Threads)> {
    let damaged = |cause: &dyn Display| {
        Error::invalid(format!("{name} is a Parquet file that cannot be read: {cause}"))
            .hint("copy it again, or save it again with snappy, zstd, gzip, lz4 or no compression")
    };
    let read = || {
        let file = ParquetRecordBatchReaderBuilder::try_new(Bytes::copy_from_slice(bytes))
            .map_err(|cause| damaged(&cause))?;
        let groups = file.metadata().row_groups().iter();
        let rows = groups.fold(0usize, |rows, group| rows.saturating_add(group.num_rows() as usize));
        let schema = file.schema().clone();
        let batches = file.with_batch_size(BATCH_ROWS).build().map_err(|cause| damaged(&cause))?;
        super::sheet(&schema, rows, batches.map(|batch| batch.map_err(|cause| damaged(&cause))), name, most)
    };
    // The decoder panics on some damaged pages.
    catch_unwind(read).unwrap_or_else(|_| Err(damaged(&"its pages are damaged")))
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
