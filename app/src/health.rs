//! What a server reports about itself, and what it does to stay fit to serve.

use std::time::Instant;

use graven_domain::Position;
use graven_domain::access::Role;
use graven_values::{Error, Result};

use crate::open::LOG_MARKER;
use crate::{App, LEASE, Session};

pub struct Vitals {
    pub events: Position,
    /// Those whose leases have not run out.
    pub workers: usize,
}

impl App {
    pub fn check_database(&self) -> Result<()> {
        self.log.size().map(drop)
    }

    /// Reads the marker, since a volume that is no longer mounted still answers, as an empty folder.
    pub fn check_blobs(&self) -> Result<()> {
        match self.blobs.marker(LOG_MARKER)? {
            Some(log) if log == self.id.to_string() => Ok(()),
            _ => Err(Error::unavailable("the blob store is no longer this log's")
                .hint("check that its volume is mounted")),
        }
    }

    /// Brings the views up to date, and returns how many events they lacked.
    ///
    /// No worker can renew its lease while the database is away or hangs, so each gets a new term afterwards.
    pub fn catch_up(&self) -> Result<u64> {
        let (asked, size) = (Instant::now(), self.log.size());
        if size.is_err() || asked.elapsed() > LEASE / 2 {
            self.grant_grace();
        }
        let size = size?;
        let reached = self.views.read(Position(0), |db| db.position())?;
        self.views.read(size, |_| Ok(size.0.saturating_sub(reached.0)))
    }
}

impl Session {
    pub fn vitals(&self) -> Result<Vitals> {
        self.require(Role::Read)?;
        Ok(Vitals { events: self.app.log.size()?, workers: self.app.log.live_workers()?.len() })
    }
}
