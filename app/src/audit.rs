//! Reading the log itself, verifying it, and replaying it.

use graven_domain::access::Role;
use graven_domain::{Event, Record};
use graven_projections::{Page, Replay, Slice};
use graven_store::{Head, Verdict};
use graven_values::{Error, LogId, Result};

use crate::Session;

impl Session {
    pub fn head(&self) -> Result<(LogId, Head)> {
        self.require(Role::Read)?;
        Ok((self.app.id, self.app.log.head()?))
    }

    pub fn events(&self, kind: Option<&str>, stream: Option<&str>, slice: Slice) -> Result<Page<Record>> {
        if let Some(kind) = kind.filter(|kind| !Event::kinds().contains(kind)) {
            return Err(
                Error::invalid(format!("{kind:?} is not a type of event")).suggest(kind, Event::kinds())
            );
        }
        let Page { items, more, total } = self.read(|db| db.events(kind, stream, slice))?;
        let positions: Vec<_> = items.into_iter().map(|(position, ())| position).collect();
        let mut items: Vec<_> =
            self.app.log.read_at(&positions)?.into_iter().map(|one| (one.position, one)).collect();
        items.sort_by(|a, b| if slice.reverse { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
        Ok(Page { items, more, total })
    }

    /// Reads no view, so it works on a log from which none can be built.
    pub fn verify(&self) -> Result<Verdict> {
        self.require(Role::Read)?;
        self.app.log.verify()
    }

    pub fn replay(&self) -> Result<Replay> {
        self.require(Role::Admin)?;
        self.app.views.replay(self.seen()?)
    }
}
