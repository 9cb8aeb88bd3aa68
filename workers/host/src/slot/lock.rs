//! A GPU's lock, which holds across the processes, homes and users of a machine, and which the
//! system frees when its holder dies.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;

use graven_values::{Code, OrFail, Result};
use rustix::fs::{Mode, OFlags};
use tempfile::NamedTempFile;

/// Not `TMPDIR`, which differs from user to user.
const FOLDER: &str = "/tmp";

pub struct Lock(File);

impl Lock {
    pub fn try_take(card: &str) -> Result<Option<Self>> {
        let card = card.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = format!("{FOLDER}/graven-gpu-{card}.lock");
        let doing = format!("cannot lock a GPU through {path}");
        let file = open_or_create(&path).or_fail(Code::Unavailable, &doing)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.map(|()| Some(Self(file))).or_fail(Code::Unavailable, doing),
        }
    }
}

/// A child that is being started holds a copy of the descriptor for a moment, so closing ours is
/// not enough.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The file may be another user's, so it is only read. It gets its name after everyone may read it,
/// whatever the umask, and it is never removed.
fn open_or_create(path: &str) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let open = || Ok::<_, io::Error>(File::from(rustix::fs::open(path, flags, Mode::empty())?));
    match open() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {}
        opened => return opened,
    }
    let new = NamedTempFile::new_in(FOLDER)?;
    new.as_file().set_permissions(Permissions::from_mode(0o444))?;
    match new.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => open(),
    }
}
