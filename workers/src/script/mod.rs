//! Runs and trials that are part of a user's own process: a Python script or a notebook.

mod batch;
mod growth;
mod journal;
mod searcher;
mod spool;
mod tracker;
mod trial;

use std::path::Path;

use graven_domain::run::Script;

pub use journal::Journal;
pub use searcher::{Searcher, Wish};
pub use spool::send_spooled;
pub use tracker::Tracker;
pub use trial::Trial;

/// The script at `path`, and the commit of the repository that `folder` is in.
pub fn describe(path: String, folder: &Path) -> Script {
    let (commit, edited) = graven_host::git_state(folder);
    Script { path, commit, edited }
}
