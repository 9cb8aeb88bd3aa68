//! The sizes past which a table is refused.

pub const COLUMNS: usize = 100_000;
pub const CELL_BYTES: usize = 1 << 20;
/// Keeps every offset, row and line number within a `u32`.
pub const TEXT_BYTES: usize = u32::MAX as usize - 1;
/// Two versions are in memory at once, on a server that others use too.
pub const COMPARED_BYTES: usize = 1 << 30;
/// Gzip may expand to this size, or by `GZIP_RATIO` if that is more.
pub const GZIP_BYTES: usize = 256 << 20;
pub const GZIP_RATIO: usize = 200;
