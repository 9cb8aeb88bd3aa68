//! The intents that share one transaction, and the events that they have produced so far.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use graven_domain::{Decide, Position, Record};
use graven_values::{Code, Error, OrFail, Result};
use jiff::Timestamp;

use super::queue::Decider;
use super::states::Entry;
use super::{Appended, Decision, Intent, Known};
use crate::database::Connection;
use crate::read::PAGE;
use crate::row::{KeyDigest, NewRow, check_name, key_digest};
use crate::tree::TreeHash;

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
    connection: &'a mut dyn Connection,
    pub known: &'a mut Known,
    pub records: Vec<Record>,
    /// The records' JSON, end to end, and where each one ends.
    bodies: Vec<u8>,
    ends: Vec<usize>,
    /// Where appends begin, stored or in this group, whose keys the group's intents bear.
    keys: HashMap<KeyDigest, Position>,
    outcomes: Vec<Result<Outcome>>,
    /// A failure of the database, which ends the transaction even if a decision ignores it.
    broken: Option<Error>,
}

impl<'a> Group<'a> {
    pub fn new(connection: &'a mut dyn Connection, known: &'a mut Known) -> Self {
        known.time = known.time.max(Timestamp::now());
        let (records, bodies, ends, keys, outcomes) = Default::default();
        Self { connection, known, records, bodies, ends, keys, outcomes, broken: None }
    }

    pub fn is_full(&self) -> bool {
        self.outcomes.len() >= FULL_INTENTS || self.bodies.len() >= FULL_BYTES || self.broken.is_some()
    }

    /// The size of the log with the events decided so far.
    pub fn size(&self) -> u64 {
        self.known.tree.size() + self.records.len() as u64
    }

    /// Looks up at one go the keys of intents that are about to be decided.
    pub fn find_keys<'i>(&mut self, intents: impl Iterator<Item = &'i Intent>) -> Result<()> {
        let keys: Vec<_> = intents.filter_map(|intent| digest(&intent.actor, &intent.key)).collect();
        self.keys.extend(self.connection.find_keys(&keys)?);
        Ok(())
    }

    pub fn decide(&mut self, intent: Intent, decide: Decider) {
        let key = digest(&intent.actor, &intent.key);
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
        let stored = self.known.tree.size();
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
        self.decided(stream).try_for_each(|record| entry.replay(record))?;
        self.known.states.insert(stream, entry);
        Ok(())
    }

    fn decided(&self, stream: &str) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.iter().filter(move |record| record.stream == stream)
    }

    fn ask<T>(&mut self, read: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        read(self.connection).inspect_err(|error| {
            if error.code == Code::Unavailable {
                self.broken.get_or_insert_with(|| error.clone());
            }
        })
    }

    /// Adds a record, and returns the size of its JSON.
    pub fn push(&mut self, record: Record) -> Result<usize> {
        let start = self.bodies.len();
        let encoded = serde_json::to_writer(&mut self.bodies, &record);
        self.records.push(record);
        self.ends.push(self.bodies.len());
        encoded.or_fail(Code::Internal, "cannot encode an event").map(|()| self.bodies.len() - start)
    }

    /// Takes back all but the first `kept` records, and forgets the states that they had changed.
    pub fn truncate(&mut self, kept: usize) {
        self.records.drain(kept..).for_each(|record| self.known.states.forget(&record.stream));
        self.ends.truncate(kept);
        self.bodies.truncate(self.ends.last().copied().unwrap_or(0));
    }

    /// Ends the transaction, and returns the outcome of each intent in order.
    pub fn commit(mut self) -> Result<Vec<Result<Appended>>> {
        match self.broken.take() {
            Some(error) => return Err(error),
            None if self.records.is_empty() => self.connection.unlock_head()?,
            None => self.store()?,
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

    fn store(&mut self) -> Result<()> {
        let mut start = 0;
        let rows = self.records.iter().zip(&self.ends).map(|(record, &end)| {
            let body = &self.bodies[std::mem::replace(&mut start, end)..end];
            let (key, hash) = (digest(&record.actor, &record.key), TreeHash::leaf(body));
            NewRow { record, key, hash, nodes: self.known.tree.push(hash), body }
        });
        let rows: Vec<_> = rows.collect();
        self.connection.commit(&rows, &self.known.tree)
    }
}

fn digest(actor: &str, key: &Option<String>) -> Option<KeyDigest> {
    key.as_ref().map(|key| key_digest(actor, key))
}
