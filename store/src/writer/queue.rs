//! The way from callers to the writer's thread.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use graven_values::{Code, OrFail, Result};

use super::reply::{self, Pending, Reply};
use super::{Decision, Intent};
use crate::database::Database;

pub(super) const CAPACITY: usize = 4096;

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
        let writer = writer.spawn(move || super::write(database, Inbox(inbox)));
        let writer = writer.or_fail(Code::Unavailable, "cannot start the log's writer")?;
        Ok(Self { jobs: Some(jobs), writer: Some(writer) })
    }

    pub(crate) fn submit(&self, intent: Intent, decide: Decider) -> Pending {
        let (reply, pending) = reply::channel();
        let job = Job { intent, decide, reply };
        // A job that cannot be sent is dropped, which answers it.
        drop(self.jobs.as_ref().map(|jobs| jobs.send(job)));
        pending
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

    /// Fills `jobs` up to `most` with those that are waiting, and says whether it has any.
    pub fn take(&self, jobs: &mut Vec<Job>, most: usize) -> bool {
        jobs.extend(self.0.try_iter().take(most.saturating_sub(jobs.len())));
        !jobs.is_empty()
    }
}
