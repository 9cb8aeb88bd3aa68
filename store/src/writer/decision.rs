//! One intent being decided: commands go in, and their events join the group.

use cqrs_es::event_sink::EventSink;
use futures::FutureExt;
use graven_domain::{Decide, Payload, Position, Record};
use graven_values::{Error, Result};

use super::Intent;
use super::group::Group;

/// The most JSON that one event, with its envelope, may take.
pub const MAX_EVENT_BYTES: usize = 4 << 20;
/// The most JSON that the events of one append may take together.
pub const MAX_APPEND_BYTES: usize = 128 << 20;

/// One atomic intent, across streams. It sees every intent before it. If its closure fails or
/// panics, none of its events count.
pub struct Decision<'a, 'g> {
    group: &'a mut Group<'g>,
    intent: Intent,
    /// How many of the group's records belong to earlier intents.
    earlier: usize,
    bytes: usize,
    /// The stream whose cached state may be ahead of the group's records, while a command runs.
    unsettled: Option<String>,
}

impl<'a, 'g> Decision<'a, 'g> {
    pub(super) fn new(group: &'a mut Group<'g>, intent: Intent) -> Self {
        Self { earlier: group.records.len(), group, intent, bytes: 0, unsettled: None }
    }

    /// Runs a command, and returns its events. A command that fails has no effect, so the closure may
    /// go on.
    pub fn execute<A: Decide>(&mut self, id: &A::Id, command: A::Command) -> Result<Vec<A::Event>> {
        self.run::<A>(A::stream(id), command, false)
    }

    /// Like `execute`, but does not look for stored events. Only for an id just drawn at random: if
    /// the stream exists after all, the database refuses the whole group.
    pub fn create<A: Decide>(&mut self, id: &A::Id, command: A::Command) -> Result<Vec<A::Event>> {
        self.run::<A>(A::stream(id), command, true)
    }

    /// The aggregate as it is now, with this intent's events so far.
    pub fn state<A: Decide>(&mut self, id: &A::Id) -> Result<&A> {
        let stream = A::stream(id);
        if self.group.known.states.version(&stream).is_none() {
            self.group.load::<A>(&stream, false)?;
        }
        Ok(self.group.known.states.entry(&stream).state::<A>()?)
    }

    /// How many events the aggregate has now.
    pub fn version<A: Decide>(&mut self, id: &A::Id) -> Result<u64> {
        self.state::<A>(id)?;
        Ok(self.group.known.states.entry(&A::stream(id)).version)
    }

    fn run<A: Decide>(&mut self, stream: String, command: A::Command, is_new: bool) -> Result<Vec<A::Event>> {
        let is_cached = self.group.known.states.version(&stream).is_some();
        if !is_cached {
            self.group.load::<A>(&stream, is_new)?;
        }
        let stream = self.unsettled.insert(stream);
        let entry = self.group.known.states.entry(stream);
        let sink = EventSink::default();
        let handled = entry.state::<A>().and_then(|state| at_once(state.handle(command, &(), &sink))?);
        let events = at_once(sink.collect())?;
        let version = entry.version;
        entry.version += events.len() as u64;

        let (kept, bytes) = (self.group.records.len(), self.bytes);
        let recorded = handled.and_then(|()| self.record(&events, version));
        if recorded.is_err() {
            self.group.truncate(kept);
            self.bytes = bytes;
        }
        // A state that was only assumed to be new is proved so by storing its first event.
        let is_sound = if events.is_empty() { is_cached || !is_new } else { recorded.is_ok() };
        if let Some(stream) = self.unsettled.take().filter(|_| !is_sound) {
            self.group.known.states.forget(&stream);
        }
        recorded.map(|()| events)
    }

    /// Adds events to the unsettled stream, which was at `version` before them.
    fn record<E: Payload>(&mut self, events: &[E], version: u64) -> Result<()> {
        for (event, version) in events.iter().zip(version + 1..) {
            let (kind, position) = (event.kind(), self.group.size() + 1);
            let own_before = (self.group.records.len() - self.earlier) as u64;
            let bytes = self.group.push(Record {
                position: Position(position),
                stream: self.unsettled.clone().unwrap_or_default(),
                version,
                kind: kind.to_owned(),
                schema: E::schema(kind),
                time: self.group.known.time,
                actor: self.intent.actor.clone(),
                correlation: self.intent.correlation.clone(),
                causation: Position(position - own_before),
                key: if own_before == 0 { self.intent.key.clone() } else { None },
                data: event.encode()?,
            })?;
            self.bytes += bytes;
            if bytes > MAX_EVENT_BYTES {
                return Err(too_large(&format!("a {kind} event"), MAX_EVENT_BYTES));
            }
            if self.bytes > MAX_APPEND_BYTES {
                return Err(too_large("an append", MAX_APPEND_BYTES));
            }
        }
        Ok(())
    }

    /// Takes the intent's events back if it failed.
    pub(super) fn finish(self, decided: Result<()>) -> Result<()> {
        if let Some(stream) = &self.unsettled {
            self.group.known.states.forget(stream);
        }
        decided.inspect_err(|_| self.group.truncate(self.earlier))
    }
}

fn at_once<T>(future: impl Future<Output = T>) -> Result<T> {
    future.now_or_never().ok_or_else(|| Error::internal("an aggregate waited while it decided"))
}

fn too_large(what: &str, limit: usize) -> Error {
    Error::invalid(format!("{what} is larger than the limit of {} MiB", limit >> 20))
        .hint("send less at a time, or store large content as a file")
}
