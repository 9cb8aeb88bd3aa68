//! The store, tested through its public API on real databases.

mod blobs;
mod log;
