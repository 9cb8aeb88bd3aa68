//! The writer's cache of aggregate states.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use graven_domain::{Decide, Record};
use graven_values::{Error, Result};

/// How many states are kept between groups.
const MOST_STATES: usize = 16_384;

trait State: Any {
    fn replay(&mut self, record: &Record) -> Result<()>;
}

impl<A: Decide> State for A {
    fn replay(&mut self, record: &Record) -> Result<()> {
        record.decode().map(|event| self.apply(event))
    }
}

/// An aggregate after the first `version` events of its stream.
pub(super) struct Entry {
    state: Box<dyn State>,
    pub version: u64,
    /// When it was last used, by the cache's count of uses.
    used: u64,
}

impl Entry {
    pub fn new<A: Decide>() -> Self {
        Self { state: Box::new(A::default()), version: 0, used: 0 }
    }

    pub fn replay(&mut self, record: &Record) -> Result<()> {
        self.state.replay(record)?;
        self.version = record.version;
        Ok(())
    }

    pub fn state<A: Decide>(&mut self) -> Result<&mut A> {
        let state: &mut dyn Any = &mut *self.state;
        state.downcast_mut().ok_or_else(|| Error::internal(format!("two aggregates are called {}", A::TYPE)))
    }
}

#[derive(Default)]
pub(super) struct States {
    entries: HashMap<String, Entry>,
    uses: u64,
}

impl States {
    pub fn version(&self, stream: &str) -> Option<u64> {
        self.entries.get(stream).map(|entry| entry.version)
    }

    pub fn insert(&mut self, stream: &str, entry: Entry) {
        self.entries.insert(stream.to_owned(), entry);
    }

    /// The entry of a stream that has been inserted.
    pub fn entry(&mut self, stream: &str) -> &mut Entry {
        let entry = self.entries.get_mut(stream).expect("a stream is loaded before it is used");
        self.uses += 1;
        entry.used = self.uses;
        entry
    }

    pub fn forget(&mut self, stream: &str) {
        self.entries.remove(stream);
    }

    /// How many events it would take to load the states again.
    pub fn events(&self) -> u64 {
        self.entries.values().map(|entry| entry.version + 1).sum()
    }

    /// Applies another writer's event. If that fails, only those who next need the stream are told.
    pub fn follow(&mut self, record: &Record) {
        if let Some(entry) = self.entries.get_mut(&record.stream)
            && !matches!(catch_unwind(AssertUnwindSafe(|| entry.replay(record))), Ok(Ok(())))
        {
            self.forget(&record.stream);
        }
    }

    /// Drops half the states if there are too many: those longest unused, though a long stream, which
    /// is dear to load again, counts as used that much later.
    pub fn trim(&mut self) {
        if self.entries.len() > MOST_STATES {
            let worth = |entry: &Entry| entry.used + entry.version;
            let mut worths: Vec<_> = self.entries.values().map(worth).collect();
            let dropped = worths.len() - MOST_STATES / 2;
            let least = *worths.select_nth_unstable(dropped).1;
            self.entries.retain(|_, entry| worth(entry) >= least);
        }
    }
}
