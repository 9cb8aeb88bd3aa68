//! Room on this machine for what runs are handed, and what they leave.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use graven_values::{Code, OrFail, Result};
use tempfile::TempDir;

/// A temporary folder, removed when it is dropped.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::inside(&std::env::temp_dir(), "graven-")
    }

    pub fn inside(folder: &Path, prefix: &str) -> Result<Self> {
        with_room(TempDir::with_prefix_in(prefix, folder)).map(|made| Self(made.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_or_warn(&self.0);
    }
}

pub fn make(folder: &Path) -> Result<()> {
    with_room(fs::create_dir_all(folder))
}

/// An empty folder, whatever was there.
pub fn renew(folder: &Path) -> Result<()> {
    remove(folder).or_fail(Code::Unavailable, format_args!("cannot empty {}", folder.display()))?;
    make(folder)
}

/// Also true of a folder that is gone.
pub fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none())
}

pub fn remove_or_warn(folder: &Path) {
    if let Err(cause) = remove(folder) {
        tracing::warn!("cannot remove {}: {cause}", folder.display());
    }
}

/// A run may have write-protected the folders that it made.
fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            unlock(folder).and_then(|()| fs::remove_dir_all(folder))
        }
        removed => removed,
    }
}

fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    let inner =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    inner.into_iter().try_for_each(|entry| unlock(&entry.path()))
}

fn with_room<T>(made: io::Result<T>) -> Result<T> {
    let made = made.or_fail(Code::Unavailable, "cannot make a temporary folder");
    made.map_err(|error| error.hint("set TMPDIR to a folder with room"))
}
