//! Where graven keeps things: the event log with its Merkle tree and its writer, on SQLite or
//! PostgreSQL; operational state beside it; and the blob store. Every call blocks.

mod blobs;
mod claims;
mod database;
mod log;
mod notes;
mod proof;
mod read;
mod row;
mod tls;
mod transcript;
mod tree;
mod verify;
mod writer;

pub use blobs::Blobs;
pub use claims::Claim;
pub use database::Database;
pub use log::Log;
pub use proof::Inclusion;
pub use tls::install_tls;
pub use transcript::Edge;
pub use tree::{Head, TreeHash};
pub use verify::{Fault, Verdict};
pub use writer::{Appended, Decision, Intent, MAX_APPEND_BYTES, MAX_EVENT_BYTES, Pending};
