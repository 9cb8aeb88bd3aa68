//! Frees what uploads left behind when their process died before the log named them.

use std::time::{Duration, SystemTime};

use graven_domain::access::Role;
use graven_values::Result;

use crate::Session;

#[derive(Default)]
pub struct Collected {
    pub files: u64,
    pub bytes: u64,
}

impl Session {
    /// Anything younger than `min_age` may belong to a commit in flight, and stays. Even so a pack is
    /// retired in the log first, so that a commit which comes later still is refused, never broken.
    pub fn collect(&self, min_age: Duration) -> Result<Collected> {
        self.require(Role::Write)?;
        self.tidy()?;
        let before = SystemTime::now().checked_sub(min_age).unwrap_or(SystemTime::UNIX_EPOCH);
        let unowned = |packs: &[_]| self.read(|db| db.unowned(packs));
        let found = unowned(&self.app.blobs.packs_from_before(before)?)?;
        self.abandon(&found)?;
        // A commit may have claimed some in between. The others are retired by now, if they were not already.
        let freed = unowned(&found)?;
        freed.iter().try_for_each(|pack| self.app.blobs.delete(pack.id))?;
        let sizes =
            [freed.iter().map(|pack| pack.bytes).collect(), self.app.blobs.delete_unfinished(before)?]
                .concat();
        Ok(Collected { files: sizes.len() as u64, bytes: sizes.iter().sum() })
    }
}
