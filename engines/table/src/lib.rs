//! Typed tables from data frames and from files as people save them, and what differs between two of them.
//!
//! A format's module turns bytes into named columns of cells. Each column keeps its distinct cells
//! once, and is read as numbers, dates or categories by the rules in `spelling`.

mod arrow;
mod categories;
mod cells;
mod column;
mod decode;
mod delimited;
pub mod diff;
mod format;
mod header;
mod json;
mod level_key;
mod limits;
mod reading;
mod row_hash;
mod spelling;
mod spreadsheet;
mod stream;
mod table;
mod threads;
mod totals;
mod typed;
mod typing;
mod value;
mod workbook;

pub use arrow::Frame;
pub use categories::Categories;
pub use column::{Column, Kind};
pub use spreadsheet::spreadsheet_safe;
pub use stream::Batches;
pub use table::Table;
pub use threads::Threads;
pub use value::Value;
