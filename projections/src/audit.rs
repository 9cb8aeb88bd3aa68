//! Finds events by type and stream. The events themselves are read from the log.

use graven_domain::Record;

use crate::db::{Db, Result, int};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE event_index (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, stream TEXT NOT NULL);
    CREATE INDEX events_by_kind ON event_index (kind);
    CREATE INDEX events_by_stream ON event_index (stream);";

pub(crate) fn project(db: &Db, record: &Record) -> Result<()> {
    db.write(
        "INSERT INTO event_index VALUES (?, ?, ?)",
        (int(record.position.0), &record.kind, &record.stream),
    )
}

impl Db {
    pub fn events(&self, kind: Option<&str>, stream: Option<&str>, slice: Slice) -> Result<Page<()>> {
        Selection::of("event_index").equal("kind", kind).equal("stream", stream).page(
            self,
            slice,
            "NULL",
            |_| Ok(()),
        )
    }
}
