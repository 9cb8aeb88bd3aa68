//! Stores trees of files as deduplicated, compressed blocks in packs, and reads them back verified.
//!
//! There is no global index: a `Stored` names every pack that it needs, and each pack has its own
//! index. Everything blocks, and reaches storage only through [`Packs`], so the same code runs in a
//! client and in the server. `docs/storage.md` gives the formats.

mod block;
mod cache;
mod catalog;
mod changes;
mod checkout;
mod chunk;
mod copy;
mod decoder;
mod excise;
mod folder;
mod listing;
mod merge;
mod pack;
mod packer;
mod packs;
mod parallel;
mod reader;
mod repack;
mod restore;
mod scan;
mod scrub;
mod stamp;
mod subtree;
mod successor;
mod survey;
mod tree;
mod upload;
mod working;
mod writer;

pub use bytes::Bytes;
pub use changes::Changes;
pub use excise::{Excision, packs_holding};
pub use pack::MAX_PACK_BYTES;
pub use packs::Packs;
pub use reader::Reader;
pub use repack::{Live, LiveRoot, Repacked, repack};
pub use scan::Skip;
pub use scrub::scrub;
pub use survey::{Survey, recover};
pub use tree::{Entry, Erased, File, Tree};
pub use upload::{check_pack, check_upload};
pub use working::Working;
pub use writer::Writer;
