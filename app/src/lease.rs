//! Leases. A worker holds one for all of its work, so a heartbeat is one write however many runs
//! it has. When the lease runs out, that work is given up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_domain::access::Role;
use graven_values::{ExecutionId, Result, RunId, WorkerId};
use parking_lot::Mutex;

use crate::{App, Principal, Session, WriteOptions, pipeline, run};

pub const LEASE: Duration = Duration::from_secs(10);
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// When this process may next look for overdue leases.
#[derive(Default)]
pub(crate) struct Expiry(Mutex<Option<Instant>>);

impl Expiry {
    fn due(&self) -> bool {
        let (mut next, now) = (self.0.lock(), Instant::now());
        let due = next.is_none_or(|next| next <= now);
        if due {
            *next = Some(now + CHECK_EVERY);
        }
        due
    }
}

impl App {
    /// Workers could not renew while their server was away, so one that starts gives them time to.
    pub fn grant_grace(&self) {
        *self.expiry.0.lock() = Some(Instant::now() + LEASE);
    }

    /// Gives up the work of silent workers, and deletes what a crash left undeleted. Whoever claims
    /// or lists work calls this first, so no server is needed. `asking` is plainly alive.
    pub fn tidy(self: &Arc<Self>, asking: Option<WorkerId>) -> Result<()> {
        if !self.expiry.due() {
            return Ok(());
        }
        self.sweep_or_warn();
        let upkeep = Session::new(self.clone(), Principal::upkeep());
        // Work is read before leases: a worker takes its lease first, so none is missed.
        let work = upkeep.open_work()?;
        if work.is_empty() {
            return Ok(());
        }
        let live = self.log.live_workers()?;
        let overdue =
            work.into_iter().filter(|(worker, _)| !live.contains(worker) && Some(*worker) != asking);
        upkeep.give_up(overdue.map(|(_, work)| work).collect(), "its worker fell silent")
    }
}

enum Work {
    Run { id: RunId, attempt: u32 },
    Execution(ExecutionId),
}

impl Session {
    pub fn renew_lease(&self, worker: WorkerId) -> Result<()> {
        self.require(Role::Write)?;
        self.app.log.renew_lease(worker, LEASE)
    }

    /// Gives up at once whatever the worker still has.
    pub fn release_lease(&self, worker: WorkerId) -> Result<()> {
        self.require(Role::Write)?;
        let held = self.open_work()?.into_iter().filter(|(holder, _)| *holder == worker);
        self.give_up(held.map(|(_, work)| work).collect(), "its worker was stopped")?;
        self.app.log.release_lease(worker)
    }

    pub(crate) fn tidy(&self) -> Result<()> {
        self.require(Role::Read)?;
        if self.past.is_some() {
            return Ok(());
        }
        self.app.tidy(None).inspect(|()| self.look_again())
    }

    fn open_work(&self) -> Result<Vec<(WorkerId, Work)>> {
        let (runs, executions) = self.read(|db| Ok((db.running_runs()?, db.open_executions()?)))?;
        let runs =
            runs.into_iter().map(|run| Ok((run.worker, Work::Run { id: run.id, attempt: run.attempt })));
        let executions =
            executions.iter().map(|view| Ok((view.state.progress()?.worker, Work::Execution(view.id))));
        runs.chain(executions).collect()
    }

    fn give_up(&self, work: Vec<Work>, reason: &'static str) -> Result<()> {
        work.into_iter().try_for_each(|work| {
            let appended = self.append(&WriteOptions::default(), move |tx| match work {
                Work::Run { id, attempt } => run::expire(tx, id, attempt, reason),
                Work::Execution(id) => pipeline::fail(tx, id, reason),
            });
            appended.map(drop)
        })
    }
}
