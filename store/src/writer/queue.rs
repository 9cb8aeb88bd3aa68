//! The way from callers to the writer's thread, and back.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use graven_values::{Code, Error, OrFail, Result};
use parking_lot::{Condvar, Mutex};

use super::{Appended, Decision, Intent};
use crate::database::Database;

const CAPACITY: usize = 4096;

pub(crate) type Decider = Box<dyn FnOnce(&mut Decision) -> Result<()> + Send>;

pub(super) struct Job {
    pub intent: Intent,
    pub decide: Decider,
    pub reply: Reply,
}

pub(crate) struct Queue {
    jobs: Option<SyncSender<Job>>,
    writer: Option<JoinHandle<()>>,
}

impl Queue {
    pub fn start(database: Database) -> Result<Self> {
        let (jobs, inbox) = sync_channel(CAPACITY);
        let writer = thread::Builder::new().name("log writer".into());
        let writer = writer.spawn(move || super::write(&database, &Inbox(inbox)));
        let writer = writer.or_fail(Code::Unavailable, "cannot start the log's writer")?;
        Ok(Self { jobs: Some(jobs), writer: Some(writer) })
    }

    pub(crate) fn submit(&self, intent: Intent, decide: Decider) -> Pending {
        let slot = Arc::new(Slot::default());
        let job = Job { intent, decide, reply: Reply(Some(slot.clone())) };
        // A job that cannot be sent is dropped, which answers it.
        drop(self.jobs.as_ref().map(|jobs| jobs.send(job)));
        Pending(slot)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.jobs = None;
        // A decision may own the last handle on the log, and a thread cannot wait for itself.
        let other = self.writer.take().filter(|writer| writer.thread().id() != thread::current().id());
        drop(other.map(JoinHandle::join));
    }
}

pub(super) struct Inbox(Receiver<Job>);

impl Inbox {
    /// Waits until `jobs` has one. False once the log is dropped and all are done.
    pub fn wait(&self, jobs: &mut Vec<Job>) -> bool {
        if jobs.is_empty() {
            jobs.extend(self.0.recv());
        }
        !jobs.is_empty()
    }

    /// Adds the waiting jobs to `jobs`, and says whether it has any.
    pub fn take(&self, jobs: &mut Vec<Job>) -> bool {
        jobs.extend(self.0.try_iter().take(CAPACITY.saturating_sub(jobs.len())));
        !jobs.is_empty()
    }
}

#[derive(Default)]
struct Slot {
    outcome: Mutex<Option<Result<Appended>>>,
    filled: Condvar,
}

impl Slot {
    fn fill(&self, outcome: Result<Appended>) {
        *self.outcome.lock() = Some(outcome);
        self.filled.notify_one();
    }
}

pub(super) struct Reply(Option<Arc<Slot>>);

impl Reply {
    pub fn send(mut self, outcome: Result<Appended>) {
        if let Some(slot) = self.0.take() {
            slot.fill(outcome);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(slot) = self.0.take() {
            slot.fill(Err(Error::internal("the log's writer has stopped")));
        }
    }
}

/// An append on its way. Dropping this does not call it off.
#[must_use = "an append is not known to be on disk until `wait` returns"]
pub struct Pending(Arc<Slot>);

impl Pending {
    /// Waits until the events are on disk, or the intent has failed.
    pub fn wait(self) -> Result<Appended> {
        let mut slot = self.0.outcome.lock();
        loop {
            match slot.take() {
                Some(outcome) => return outcome,
                None => self.0.filled.wait(&mut slot),
            }
        }
    }
}
