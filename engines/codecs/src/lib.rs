//! Writes bytes in fewer bytes: alone, as a delta on other bytes, or as rows of an older table.
//!
//! These are pure functions that know nothing of hashes or storage. A decoder is told the size to
//! expect, and answers `None` to input that is damaged or would exceed it.

mod cells;
mod frame;
mod index;
mod infer;
mod layout;
mod output;
mod plan;
mod replay;
mod script;
mod text;

pub use cells::Dialect;
pub use frame::{compress, compress_delta, compress_quickly, decompress, decompress_delta};
pub use index::Index;
pub use layout::Layout;
pub use plan::Plan;
pub use replay::replay;
pub use text::{Source, Text};
