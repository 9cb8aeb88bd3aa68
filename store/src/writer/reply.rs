//! The way from the writer's thread back to callers.

use std::sync::Arc;
use std::thread::{self, Thread};

use graven_values::{Error, Result};
use parking_lot::Mutex;

use super::Appended;

#[derive(Default)]
struct Slot {
    outcome: Option<Result<Appended>>,
    sleeper: Option<Thread>,
}

pub(super) fn channel() -> (Reply, Pending) {
    let slot = Arc::new(Mutex::default());
    (Reply(Some(slot.clone())), Pending(slot))
}

/// Gives all the answers before waking anyone, so that a caller with many appends in flight wakes once.
pub(super) fn answer(answers: impl Iterator<Item = (Reply, Result<Appended>)>) {
    let sleepers: Vec<_> = answers.filter_map(|(mut reply, outcome)| reply.fill(outcome)).collect();
    sleepers.iter().for_each(Thread::unpark);
}

pub(super) struct Reply(Option<Arc<Mutex<Slot>>>);

impl Reply {
    /// Returns the caller's thread if it needs waking.
    fn fill(&mut self, outcome: Result<Appended>) -> Option<Thread> {
        let slot = self.0.take()?;
        let mut slot = slot.lock();
        slot.outcome = Some(outcome);
        slot.sleeper.take()
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if self.0.is_some() {
            self.fill(Err(Error::internal("the log's writer has stopped"))).inspect(Thread::unpark);
        }
    }
}

/// An append on its way. Dropping this does not call it off.
#[must_use = "an append is not known to be on disk until `wait` returns"]
pub struct Pending(Arc<Mutex<Slot>>);

impl Pending {
    /// Waits until the events are on disk, or the intent has failed.
    pub fn wait(self) -> Result<Appended> {
        loop {
            let mut slot = self.0.lock();
            if let Some(outcome) = slot.outcome.take() {
                return outcome;
            }
            slot.sleeper = Some(thread::current());
            drop(slot);
            thread::park();
        }
    }
}
