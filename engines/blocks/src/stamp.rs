//! What the file system says of a file, and when that proves that the file has not changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use graven_values::Result;
use serde::{Deserialize, Serialize};

use crate::parallel;
use crate::scan::unreadable;

/// Kernels stamp files by a clock that lags by up to 10 ms, and exFAT rounds to as much again.
pub(crate) const FINE_TICK: Duration = Duration::from_millis(25);
/// Where stamps are whole seconds. FAT's are even ones.
const COARSE_TICK: Duration = Duration::from_millis(2025);
const FILES_PER_JOB: usize = 256;

/// Seconds and nanoseconds since 1970.
type Time = (i64, i64);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    modified: Time,
    /// No program can put this one back.
    changed: Time,
    inode: u64,
    pub executable: bool,
}

impl Stamp {
    pub fn all(dir: &Path, files: &[PathBuf]) -> Result<Vec<Self>> {
        let jobs = parallel::map(files.chunks(FILES_PER_JOB), |files| {
            files.iter().map(|path| Self::of(&dir.join(path))).collect::<Result<Vec<_>>>()
        })?;
        Ok(jobs.concat())
    }

    fn of(path: &Path) -> Result<Self> {
        let about = fs::symlink_metadata(path).map_err(unreadable(path))?;
        Ok(Self {
            size: about.len(),
            modified: (about.mtime(), about.mtime_nsec()),
            changed: (about.ctime(), about.ctime_nsec()),
            inode: about.ino(),
            executable: about.mode() & 0o100 != 0,
        })
    }

    /// Whether any write from `time` on must give another stamp. One in the same tick of the file
    /// system's clock would not: git's "racily clean" files.
    pub fn is_settled(&self, time: SystemTime) -> bool {
        let tick = if self.changed.1 == 0 { COARSE_TICK } else { FINE_TICK };
        let limit = time.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(tick);
        self.modified.max(self.changed) < (limit.as_secs() as i64, limit.subsec_nanos().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_within_a_tick_of_the_look_proves_nothing() {
        let settled = |modified, changed, milliseconds| {
            let stamp = Stamp { size: 1, modified, changed, inode: 1, executable: false };
            stamp.is_settled(UNIX_EPOCH + Duration::from_millis(milliseconds))
        };
        assert!(!settled((5, 0), (100, 1), 100_010));
        assert!(settled((5, 0), (100, 1), 100_100));
        assert!(!settled((100, 0), (100, 0), 101_999));
        assert!(settled((100, 0), (100, 0), 103_000));
        assert!(!settled((200, 1), (100, 1), 103_000));
    }
}
