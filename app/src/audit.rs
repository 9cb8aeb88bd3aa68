//! Reading the log itself, verifying it, and replaying it.

use graven_domain::access::Role;
use graven_domain::{Event, Position, Record};
use graven_projections::audit::EventFilter;
use graven_projections::{Page, Replay, Slice};
use graven_store::{Head, Verdict};
use graven_values::{Code, Error, LogId, Result};

use crate::{App, Session};

/// How far the log has come.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tip {
    pub size: Position,
    /// Where a token was last revoked.
    pub revoked: Position,
}

impl App {
    /// One small read, unless the log has moved on from `known`.
    pub fn tip(&self, known: Tip) -> Result<Tip> {
        let size = self.log.size()?;
        if size == known.size {
            return Ok(known);
        }
        let revocations = EventFilter { kinds: vec!["TokenRevoked".to_owned()], ..EventFilter::default() };
        let last = Slice { after: None, first: 1, reverse: true, count: false };
        let found = self.views.read(size, |db| db.events(&revocations, last))?;
        Ok(Tip { size, revoked: found.items.first().map(|(position, ())| *position).unwrap_or_default() })
    }
}

fn check_kinds(filter: &EventFilter) -> Result<()> {
    match filter.kinds.iter().find(|kind| !Event::kinds().contains(&kind.as_str())) {
        Some(kind) => {
            Err(Error::invalid(format!("{kind:?} is not a type of event")).suggest(kind, Event::kinds()))
        }
        None => Ok(()),
    }
}

impl Session {
    pub fn head(&self) -> Result<(LogId, Head)> {
        self.require(Role::Read)?;
        let log = &self.app.log;
        Ok((self.app.id, self.past.as_ref().map_or_else(|| log.head(), |past| log.head_at(past.position))?))
    }

    pub fn events(&self, filter: &EventFilter, slice: Slice) -> Result<Page<Record>> {
        check_kinds(filter)?;
        let Page { items, more, total } = self.read(|db| db.events(filter, slice))?;
        let positions: Vec<_> = items.into_iter().map(|(position, ())| position).collect();
        let mut items: Vec<_> =
            self.app.log.read_at(&positions)?.into_iter().map(|one| (one.position, one)).collect();
        items.sort_by(|a, b| if slice.reverse { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
        Ok(Page { items, more, total })
    }

    /// Where following starts: after the given position, or else at the log's end.
    pub fn follow_from(&self, filter: &EventFilter, after: Option<Position>) -> Result<Position> {
        self.require(Role::Read)?;
        check_kinds(filter)?;
        match (after, self.seen()) {
            (Some(after), Ok(size)) if after > size => {
                Err(Error::invalid(format!("the log has {size} events, so it has no position {after}"))
                    .hint("the position may come from another log, or this one was put back from a backup"))
            }
            (Some(after), Err(error)) if error.code == Code::Unavailable => Ok(after),
            (after, size) => Ok(after.unwrap_or(size?)),
        }
    }

    /// The first events that lie after `after` and not past `end`, and the position up to which none is
    /// left out. They are at most `first`, and take at most `bytes` unless there is only one.
    pub fn follow(
        &self,
        filter: &EventFilter,
        (after, end): (Position, Position),
        (first, bytes): (usize, u64),
    ) -> Result<(Vec<Record>, Position)> {
        self.require(Role::Read)?;
        let slice = Slice { after: Some(after), first, reverse: false, count: false };
        let page = self.app.views.read(end, |db| db.events(filter, slice))?;
        let reached = page.items.last().filter(|_| page.more).map_or(end, |(last, ())| end.min(*last));
        let positions: Vec<_> = page.items.into_iter().map(|(at, ())| at).filter(|at| *at <= end).collect();
        let (positions, left) = positions.split_at(self.app.log.count_fitting(&positions, bytes)?);
        let reached = left.first().map_or(reached, |next| Position(next.0 - 1));
        let records = if positions.is_empty() { vec![] } else { self.app.log.read_at(positions)? };
        Ok((records, reached))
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
