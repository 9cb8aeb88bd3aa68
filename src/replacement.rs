//! An output file that takes its place only once it is whole.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Dropped before `finish`, it leaves what was there.
pub enum Replacement {
    Beside(NamedTempFile, PathBuf),
    /// A pipe or a device, which is written as it is.
    Stream(File),
}

impl Replacement {
    /// A link is followed, and an old file's permissions are kept.
    pub fn of(path: &Path) -> io::Result<Self> {
        let old = match OpenOptions::new().write(true).open(path) {
            Ok(old) if !old.metadata()?.is_file() => return Ok(Self::Stream(old)),
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".graven-").permissions(old.clone().unwrap_or(Permissions::from_mode(0o666)));
        let file = builder.tempfile_in(path.parent().unwrap_or(&path))?;
        old.map_or(Ok(()), |old| file.as_file().set_permissions(old))?;
        Ok(Self::Beside(file, path))
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            Self::Beside(file, _) => file.as_file_mut(),
            Self::Stream(file) => file,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        let Self::Beside(file, path) = self else { return Ok(()) };
        file.as_file().sync_data()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    }
}
