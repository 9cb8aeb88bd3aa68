//! Room on this machine for what runs are handed, and what they leave.

use std::fs;
use std::path::Path;

use graven_values::{Code, OrFail, Result};
use tempfile::TempDir;

pub fn scratch() -> Result<TempDir> {
    named("graven-")
}

pub fn named(prefix: &str) -> Result<TempDir> {
    with_room(TempDir::with_prefix(prefix))
}

pub fn make(folder: &Path) -> Result<()> {
    with_room(fs::create_dir_all(folder))
}

pub fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

fn with_room<T>(made: std::io::Result<T>) -> Result<T> {
    let made = made.or_fail(Code::Unavailable, "cannot make a temporary folder");
    made.map_err(|error| error.hint("set TMPDIR to a folder with room"))
}
