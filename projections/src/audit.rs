//! Finds events by type, stream, actor and time. The events themselves are read from the log.

use graven_domain::Record;
use jiff::Timestamp;

use crate::db::{Db, Result, int};
use crate::page::{Page, Selection, Slice};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE event_index (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, stream TEXT NOT NULL,
        actor TEXT NOT NULL, time INTEGER NOT NULL);
    CREATE INDEX events_by_kind ON event_index (kind);
    CREATE INDEX events_by_stream ON event_index (stream);";

/// An event must meet every part that is given.
#[derive(Default)]
pub struct EventFilter {
    /// Any one of these. With none, any type.
    pub kinds: Vec<String>,
    pub stream: Option<String>,
    pub stream_prefix: Option<String>,
    pub actor: Option<String>,
    pub since: Option<Timestamp>,
    /// An event at this very time is left out.
    pub until: Option<Timestamp>,
}

pub(crate) fn project(db: &Db, record: &Record) -> Result<()> {
    db.write(
        "INSERT INTO event_index VALUES (?, ?, ?, ?, ?)",
        (int(record.position.0), &record.kind, &record.stream, &record.actor, nanoseconds(record.time)),
    )
}

fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

impl Db {
    pub fn events(&self, filter: &EventFilter, slice: Slice) -> Result<Page<()>> {
        let mut events = Selection::of("event_index")
            .equal("stream", filter.stream.as_ref())
            .equal("actor", filter.actor.as_ref());
        if !filter.kinds.is_empty() {
            let kinds: std::collections::BTreeSet<_> = filter.kinds.iter().collect();
            let kinds: Vec<_> = kinds.into_iter().map(|kind| events.bind(kind.clone())).collect();
            events.require(format!("kind IN ({})", kinds.join(", ")));
        }
        if let Some(prefix) = &filter.stream_prefix {
            // A range on the streams' index would sort all its matches again for each page.
            let prefix = events.bind(prefix.clone());
            events.require(format!("instr(stream, {prefix}) = 1"));
        }
        for (side, time) in [(">=", filter.since), ("<", filter.until)] {
            if let Some(time) = time {
                let time = events.bind(nanoseconds(time));
                events.require(format!("time {side} {time}"));
            }
        }
        events.page(self, slice, "NULL", |_| Ok(()))
    }
}
