//! Group commit. One thread takes the head's lock, catches up with other processes, decides every
//! waiting intent in order and commits them together, so no decision is ever retried.

mod decision;
mod group;
mod queue;
mod reply;
mod states;

use std::thread;

use graven_domain::{Position, Record};
use graven_values::{Code, Error, OrFail, Result};
use jiff::Timestamp;
use parking_lot::Mutex;

pub use decision::{Decision, MAX_APPEND_BYTES, MAX_EVENT_BYTES};
pub(crate) use queue::Queue;
pub use reply::Pending;

use crate::database::{self, Connection, Database};
use crate::read;
use crate::tree::Tree;
use group::Group;
use queue::{Inbox, Job};
use reply::Reply;
use states::States;

/// How many intents of a group are decided at a time.
const PART: usize = 512;

/// Who wants an append, and on what terms.
#[derive(Clone, Debug, Default)]
pub struct Intent {
    pub actor: String,
    pub correlation: Option<String>,
    /// If this actor has appended with this key before, that append is returned and nothing is written.
    pub key: Option<String>,
    /// Streams, and the versions that they must be at. A stream with no events is at 0.
    pub expected: Vec<(String, u64)>,
}

#[derive(Clone, Debug)]
pub struct Appended {
    /// That of the last event, or the log's size when the intent was decided if it wrote none.
    pub position: Position,
    pub records: Vec<Record>,
}

/// What the writer remembers of the log between groups. All of it can be read again.
#[derive(Default)]
struct Known {
    tree: Tree,
    /// The time of the last event.
    time: Timestamp,
    states: States,
}

impl Known {
    fn catch_up(&mut self, connection: &mut dyn Connection, head: Tree) -> Result<()> {
        // Reading what others wrote pays only if that is less than reloading the states.
        let behind = head.size().saturating_sub(self.tree.size());
        if behind > 0 && behind <= self.states.events() {
            connection.scan(self.tree.size(), head.size(), |record, leaf| {
                self.tree.push(leaf);
                self.time = record.time;
                self.states.follow(&record);
            })?;
        }
        // The trees also differ if the database was put back to an earlier state.
        if self.tree != head {
            *self = Self { tree: head, ..Self::default() };
            let size = self.tree.size();
            connection.scan(size.saturating_sub(1), size, |record, _| self.time = record.time)?;
        }
        Ok(())
    }
}

/// The writer's thread.
fn write(database: Database, inbox: Inbox) {
    let (mut connection, mut known) = (None, Known::default());
    let mut work = Work { inbox, jobs: Vec::new(), replies: Vec::new() };
    while work.inbox.wait(&mut work.jobs) {
        let head = database::run(&|| database.connect(), &mut connection, |locking| {
            read::tree(|visit| locking.lock_head(visit))
        });
        let outcomes = head.and_then(|head| {
            let mut locked = connection.take().expect("the connection that took the lock is kept");
            known.catch_up(&mut *locked, head)?;
            let locked = Mutex::new(locked);
            work.commit_group(&locked, &mut known).inspect(|_| connection = Some(locked.into_inner()))
        });
        let outcomes = outcomes.unwrap_or_else(|error| {
            // Closing the connection rolls back. Refusals fail too: they may rest on the lost events.
            (connection, known) = (None, Known::default());
            // Those still queued fail with them, and are spared a time-out each.
            work.inbox.take(&mut work.jobs, queue::CAPACITY);
            work.replies.extend(work.jobs.drain(..).map(|job| job.reply));
            vec![Err(error); work.replies.len()]
        });
        reply::answer(work.replies.drain(..).zip(outcomes));
        known.states.trim();
    }
}

/// Each job moves from the inbox to `jobs`, and when it has been decided, to `replies`.
struct Work {
    inbox: Inbox,
    jobs: Vec<Job>,
    replies: Vec<Reply>,
}

impl Work {
    /// Decides jobs until none is waiting or the group is full, and commits. In a large group, a
    /// second thread inserts each part while the next is decided.
    fn commit_group(
        &mut self,
        connection: &Mutex<Box<dyn Connection>>,
        known: &mut Known,
    ) -> Result<Vec<Result<Appended>>> {
        let (mut group, mut rows) = (Group::new(connection, known), Vec::new());
        while !group.is_full() && self.inbox.take(&mut self.jobs, PART) {
            group.find_keys(self.jobs.iter().map(|job| &job.intent))?;
            rows = thread::scope(|scope| {
                let insert =
                    || thread::Builder::new().spawn_scoped(scope, || connection.lock().insert(&rows));
                let inserting = (!rows.is_empty()).then(insert).transpose();
                let inserting = inserting.or_fail(Code::Unavailable, "cannot start a thread")?;
                self.decide(&mut group);
                let next = group.seal(PART / 2);
                let inserted = inserting.map_or(Ok(Ok(())), |inserting| inserting.join());
                inserted.unwrap_or_else(|_| Err(Error::internal("an insert panicked"))).map(|()| next)
            })?;
        }
        group.commit(rows)
    }

    fn decide(&mut self, group: &mut Group) {
        let mut waiting = std::mem::take(&mut self.jobs).into_iter();
        while !group.is_full()
            && let Some(job) = waiting.next()
        {
            self.replies.push(job.reply);
            group.decide(job.intent, job.decide);
        }
        self.jobs.extend(waiting);
    }
}
