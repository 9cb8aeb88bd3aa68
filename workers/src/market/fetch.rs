//! Getting a learnware's files from a market that need not be trusted.

use std::path::Path;

use graven_blocks::Entry;
use graven_client::Client;
use graven_client::market::Learnware;
use graven_values::{Error, LearnwareId, Result};

/// `listed` is what the market says of `id`. An id is the start of the files' root hash, and every
/// block is checked against that root as it is read. `folder` must be new or empty.
pub fn fetch(market: &Client, id: LearnwareId, listed: &Learnware, folder: &Path) -> Result<()> {
    if listed.withdrawn {
        return Err(Error::not_found(format!("learnware {id} was withdrawn")).hint("search for another"));
    }
    if !listed.files.root.0.starts_with(&id.0) {
        return Err(Error::corrupt(format!("the market offers other files than those of learnware {id}")));
    }
    market.reading(&listed.files, |reader, tree| {
        // No export has one, and it could make a model read this machine's files.
        if tree.entries().any(|(_, entry)| matches!(entry, Entry::Link { .. })) {
            return Err(Error::corrupt(format!("learnware {id} holds a symbolic link")));
        }
        reader.restore(&tree, folder)
    })
}
