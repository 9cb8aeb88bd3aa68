//! The sizes past which a table is refused.

use graven_values::{Error, Result};

pub const COLUMNS: usize = 100_000;
pub const CELL_BYTES: usize = 1 << 20;
/// Keeps every offset, row and line number within a `u32`.
pub const TEXT_BYTES: usize = u32::MAX as usize - 1;
/// Two versions are in memory at once, on a server that others use too.
pub const COMPARED_BYTES: usize = 1 << 30;
/// Gzip may expand to this size, or by `GZIP_RATIO` if that is more.
pub const GZIP_BYTES: usize = 256 << 20;
pub const GZIP_RATIO: usize = 200;
/// What a stream holds back while it waits for the end of one row.
pub const ROW_BYTES: usize = 64 << 20;
/// Leaves room within a `u32` for the lines of one more batch.
pub const STREAMED_LINES: u32 = 4_000_000_000;
pub const JSON_DEPTH: usize = 32;
/// A long key would be copied into the name of every column that is nested in it.
pub const KEY_BYTES: usize = 1024;

/// How far this many compressed bytes may expand.
pub fn expanded(bytes: usize, most: usize) -> usize {
    bytes.saturating_mul(GZIP_RATIO).max(GZIP_BYTES).min(most)
}

pub fn check_width(columns: usize, file: &str) -> Result<()> {
    if columns > COLUMNS {
        return Err(Error::invalid(format!("{file} has {columns} columns, past the limit of {COLUMNS}"))
            .hint("keep only the columns that you need"));
    }
    Ok(())
}

pub fn check_cell(cell: &str, line: u32, file: &str) -> Result<()> {
    if cell.len() > CELL_BYTES {
        let limit = CELL_BYTES >> 20;
        return Err(Error::invalid(format!(
            "line {line} of {file} has a cell past the limit of {limit} MiB"
        ))
        .hint("shorten the cell or remove its column"));
    }
    Ok(())
}

/// Workbooks and JSON write only the cells that are filled, while a table holds the gaps too.
pub fn check_density(rows: usize, columns: usize, filled: usize, file: &str) -> Result<()> {
    if rows.saturating_mul(columns) > filled.saturating_mul(100).max(1 << 24) {
        return Err(Error::invalid(format!(
            "{file} spreads {filled} cells over {rows} rows and {columns} columns, past the limit of 100 gaps for each cell"
        ))
        .hint("give each row the same columns"));
    }
    Ok(())
}

/// The number of the line, or row, that comes `count` after this one.
pub fn line_after(line: u32, count: usize, file: &str) -> Result<u32> {
    let after = u32::try_from(line as usize + count).ok().filter(|&after| after <= STREAMED_LINES);
    after.ok_or_else(|| {
        Error::invalid(format!("{file} is past the limit of {STREAMED_LINES} lines")).hint("split the file")
    })
}
