//! Group commit. One thread takes the head's lock, catches up with other processes, decides every
//! waiting intent in order and commits them together, so no decision is ever retried.

mod decision;
mod group;
mod queue;
mod states;

use graven_domain::{Position, Record};
use graven_values::Result;
use jiff::Timestamp;

pub use decision::{Decision, MAX_APPEND_BYTES, MAX_EVENT_BYTES};
pub use queue::Pending;
pub(crate) use queue::Queue;

use crate::database::{Connection, Database};
use crate::read;
use crate::tree::Tree;
use group::Group;
use queue::{Inbox, Job, Reply};
use states::States;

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

fn write(database: &Database, inbox: &Inbox) {
    let (mut connection, mut known) = (None, Known::default());
    let mut jobs = Vec::new();
    while inbox.wait(&mut jobs) {
        let mut replies = Vec::new();
        let head = database.run(&mut connection, |locking| read::tree(|visit| locking.lock_head(visit)));
        let outcomes = head.and_then(|head| {
            let locked = connection.as_deref_mut().expect("the connection that took the lock is kept");
            known.catch_up(locked, head)?;
            write_group(Group::new(locked, &mut known), inbox, &mut jobs, &mut replies)
        });
        match outcomes {
            Ok(outcomes) => {
                replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| reply.send(outcome))
            }
            Err(error) => {
                // Closing the connection rolls back. Refusals fail too: they may rest on the lost events.
                (connection, known) = (None, Known::default());
                inbox.take(&mut jobs);
                replies.extend(jobs.drain(..).map(|job| job.reply));
                replies.into_iter().for_each(|reply| reply.send(Err(error.clone())));
            }
        }
        known.states.trim();
    }
}

/// Decides jobs until none is waiting or the group is full, and commits. Each job decided moves
/// from `jobs` to `replies`.
fn write_group(
    mut group: Group,
    inbox: &Inbox,
    jobs: &mut Vec<Job>,
    replies: &mut Vec<Reply>,
) -> Result<Vec<Result<Appended>>> {
    while !group.is_full() && inbox.take(jobs) {
        group.find_keys(jobs.iter().map(|job| &job.intent))?;
        let mut waiting = std::mem::take(jobs).into_iter();
        while !group.is_full()
            && let Some(job) = waiting.next()
        {
            replies.push(job.reply);
            group.decide(job.intent, job.decide);
        }
        jobs.extend(waiting);
    }
    group.commit()
}
