//! The intents that share one transaction, and the events that they have produced so far.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use graven_domain::{Decide, Position, Record};
use graven_values::{Code, Error, OrFail, Result};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::queue::Decider;
use super::states::Entry;
use super::{Appended, Decision, Intent, Known};
use crate::database::Connection;
use crate::read::PAGE;
use crate::row::{KeyDigest, NewRow, check_name, key_digest};

/// A group takes no more intents past either of these, so that the lock soon passes on.
const FULL_INTENTS: usize = 4096;
const FULL_BYTES: usize = 8 << 20;

enum Outcome {
    /// The intent wrote the next `events` records of the group, up to `position`.
    Wrote {
        events: usize,
        position: Position,
    },
    Repeated(Vec<Record>),
}

pub(super) struct Group<'a> {
    connection: &'a Mutex<Box<dyn Connection>>,
    pub known: &'a mut Known,
    /// The size of the log before this group.
    base: u64,
    pub records: Vec<Record>,
    /// Where each stream's records are among them.
    by_stream: HashMap<String, Vec<usize>>,
    /// The JSON of the last records, which have not been made into rows yet.
    bodies: Vec<Vec<u8>>,
    bytes: usize,
    /// Where appends begin, stored or in this group, whose keys the group's intents bear.
    keys: HashMap<KeyDigest, Position>,
    outcomes: Vec<Result<Outcome>>,
    /// A failure of the database, which ends the transaction even if a decision ignores it.
    broken: Option<Error>,
}

impl<'a> Group<'a> {
    pub fn new(connection: &'a Mutex<Box<dyn Connection>>, known: &'a mut Known) -> Self {
        known.time = known.time.max(Timestamp::now());
        let (records, by_stream, bodies, keys, outcomes) = Default::default();
        Self {
            connection,
            base: known.tree.size(),
            known,
            records,
            by_stream,
            bodies,
            bytes: 0,
            keys,
            outcomes,
            broken: None,
        }
    }

    pub fn is_full(&self) -> bool {
        self.outcomes.len() >= FULL_INTENTS || self.bytes >= FULL_BYTES || self.broken.is_some()
    }

    /// The size of the log with the events decided so far.
    pub fn size(&self) -> u64 {
        self.base + self.records.len() as u64
    }

    /// Looks up at one go the keys of intents that are about to be decided.
    pub fn find_keys<'i>(&mut self, intents: impl Iterator<Item = &'i Intent>) -> Result<()> {
        let keys: Vec<_> = intents.filter_map(|intent| key_digest(&intent.actor, &intent.key)).collect();
        self.keys.extend(self.connection.lock().find_keys(&keys)?);
        Ok(())
    }

    pub fn decide(&mut self, intent: Intent, decide: Decider) {
        let key = key_digest(&intent.actor, &intent.key);
        let outcome = match key.and_then(|key| self.keys.get(&key)) {
            Some(&first) => self.append_at(first).map(Outcome::Repeated),
            None => self.decide_anew(intent, key, decide),
        };
        self.outcomes.push(outcome);
    }

    fn decide_anew(&mut self, intent: Intent, key: Option<KeyDigest>, decide: Decider) -> Result<Outcome> {
        self.check_versions(&intent.expected)?;
        let (kept, first) = (self.records.len(), Position(self.size() + 1));
        let mut decision = Decision::new(self, intent);
        let decided = catch_unwind(AssertUnwindSafe(|| decide(&mut decision)));
        let decided = decided.unwrap_or_else(|_| Err(Error::internal("a decision panicked")));
        decision.finish(decided)?;
        let events = self.records.len() - kept;
        self.keys.extend(key.filter(|_| events > 0).map(|key| (key, first)));
        Ok(Outcome::Wrote { events, position: Position(self.size()) })
    }

    fn check_versions(&mut self, expected: &[(String, u64)]) -> Result<()> {
        for (stream, expected) in expected {
            let cached = self.known.states.version(stream);
            let version = match cached.or_else(|| self.decided(stream).next_back().map(|last| last.version)) {
                Some(version) => version,
                None => self.ask(|connection| connection.stream_version(stream))?,
            };
            if version != *expected {
                return Err(Error::conflict(format!("{stream} is at version {version}, not {expected}"))
                    .hint("someone else changed it; read it again and retry"));
            }
        }
        Ok(())
    }

    fn append_at(&mut self, first: Position) -> Result<Vec<Record>> {
        let stored = self.base;
        if first.0 <= stored {
            return self.ask(|connection| connection.append_at(first, stored));
        }
        let from_first = self.records.iter().skip((first.0 - stored - 1) as usize);
        Ok(from_first.take_while(|record| record.causation == first).cloned().collect())
    }

    /// Puts a stream's state in the cache. With `is_new`, takes it that none of its events is stored.
    pub fn load<A: Decide>(&mut self, stream: &str, is_new: bool) -> Result<()> {
        check_name("stream", stream)?;
        let mut entry = Entry::new::<A>();
        let mut more = !is_new;
        while more {
            let after = entry.version;
            self.ask(|connection| {
                connection.scan_stream(stream, after, PAGE, |record| entry.replay(&record))
            })?;
            more = entry.version == after + PAGE as u64;
        }
        // The group's earlier records may have been inserted already, and so have just been read.
        let read = entry.version;
        self.decided(stream)
            .filter(|record| record.version > read)
            .try_for_each(|record| entry.replay(record))?;
        self.known.states.insert(stream, entry);
        Ok(())
    }

    fn decided(&self, stream: &str) -> impl DoubleEndedIterator<Item = &Record> {
        self.by_stream.get(stream).into_iter().flatten().map(|&at| &self.records[at])
    }

    fn ask<T>(&mut self, read: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        read(&mut **self.connection.lock()).inspect_err(|error| {
            if error.code == Code::Unavailable {
                self.broken.get_or_insert_with(|| error.clone());
            }
        })
    }

    /// Adds a record, and returns the size of its JSON.
    pub fn push(&mut self, record: Record) -> Result<usize> {
        let mut body = Vec::with_capacity(record.data.get().len() + 256);
        serde_json::to_writer(&mut body, &record).or_fail(Code::Internal, "cannot encode an event")?;
        let bytes = body.len();
        self.bytes += bytes;
        self.bodies.push(body);
        match self.by_stream.get_mut(&record.stream) {
            Some(places) => places.push(self.records.len()),
            None => drop(self.by_stream.insert(record.stream.clone(), vec![self.records.len()])),
        }
        self.records.push(record);
        Ok(bytes)
    }

    /// Takes back all but the first `kept` records, and forgets the states that they had changed.
    pub fn truncate(&mut self, kept: usize) {
        for record in self.records.drain(kept..) {
            self.known.states.forget(&record.stream);
            self.by_stream.get_mut(&record.stream).and_then(Vec::pop);
            self.bytes -= self.bodies.pop().map_or(0, |body| body.len());
        }
    }

    /// Makes rows of the records that have none yet, if there are `enough`. They can no longer be taken back.
    pub fn seal(&mut self, enough: usize) -> Vec<NewRow> {
        if self.bodies.len() < enough {
            return Vec::new();
        }
        let records = self.records[self.records.len() - self.bodies.len()..].iter();
        let row = |(record, body)| NewRow::new(record, body, &mut self.known.tree);
        records.zip(self.bodies.drain(..)).map(row).collect()
    }

    /// Ends the transaction with the sealed `rows` that are not inserted yet, and returns the outcome of each intent in order.
    pub fn commit(mut self, mut rows: Vec<NewRow>) -> Result<Vec<Result<Appended>>> {
        match self.broken.take() {
            Some(error) => return Err(error),
            None if self.records.is_empty() => self.connection.lock().unlock_head()?,
            None => {
                rows.extend(self.seal(0));
                self.connection.lock().commit(&rows, &self.known.tree)?;
            }
        }
        let mut records = self.records.into_iter();
        let mut appended = |outcome| match outcome {
            Outcome::Wrote { events, position } => {
                Appended { position, records: records.by_ref().take(events).collect() }
            }
            Outcome::Repeated(records) => {
                Appended { position: records.last().map(|last| last.position).unwrap_or_default(), records }
            }
        };
        Ok(self.outcomes.into_iter().map(|outcome| outcome.map(&mut appended)).collect())
    }
}
