//! Takes a process's entries without making it wait, and delivers them in order and once. One thread
//! seals batches and spools those that wait too long; another sends them.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use graven_client::journal::{Recorded, Refusal};
use graven_client::run::Attempt;
use graven_client::{Client, Lease, Lock};
use graven_domain::run::Entry;
use graven_values::{Code, Error, RequestId, Result, RunId, WorkerId};

use super::batch::Batch;
use super::spool::{Parcel, Spool};
use crate::Stop;

/// An entry is in the log or on disk within two ticks and this wait, which is under a second.
const TICK: Duration = Duration::from_millis(200);
const SPOOL_AFTER: Duration = Duration::from_millis(300);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// How long the log may be away before a call that needs its answer fails.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same, for a call that can leave the rest to the spool.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

/// The same, for what is merely better done than not.
const BRIEF_PATIENCE: Duration = Duration::from_secs(2);

pub struct Journal {
    shared: Arc<Shared>,
    lease: Lock<Option<Lease>>,
}

struct Shared {
    client: Client,
    worker: WorkerId,
    state: Lock<State>,
    spool: Lock<Spool>,
}

#[derive(Default)]
struct State {
    open: Batch,
    /// The first is the batch numbered `delivered`.
    waiting: VecDeque<Waiting>,
    delivered: u64,
    last_delivery: Option<Instant>,
    position: u64,
    trouble: Option<Error>,
    disturbances: u64,
    /// The first of each run.
    refusals: HashMap<RunId, Error>,
    closed: bool,
}

#[derive(Clone)]
struct Waiting {
    since: Instant,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Held(Arc<Parcel>),
    Spooled(PathBuf),
}

impl Journal {
    pub fn open(client: &Client) -> Result<Self> {
        let lease = client.lease()?;
        let (worker, spool) = (lease.worker(), Lock::new(Spool::new(client, lease.worker())?));

        let shared = Arc::new(Shared { client: client.clone(), worker, state: Lock::default(), spool });
        for work in [Shared::keep_sealing, Shared::keep_sending] {
            let shared = shared.clone();
            thread::spawn(move || work(&shared));
        }
        Ok(Self { shared, lease: Lock::new(Some(lease)) })
    }

    pub fn client(&self) -> &Client {
        &self.shared.client
    }

    pub fn worker(&self) -> WorkerId {
        self.shared.worker
    }

    pub(super) fn add(&self, entry: Entry, bytes: usize) -> Result<()> {
        self.fill(|batch| batch.push(entry, bytes))
    }

    pub(super) fn report<'k>(
        &self,
        attempt: Attempt,
        step: i64,
        points: impl Iterator<Item = (&'k str, f64)>,
    ) -> Result<()> {
        self.fill(|batch| batch.report(attempt, step, points))
    }

    fn fill(&self, add: impl FnOnce(&mut Batch)) -> Result<()> {
        let mut state = self.shared.state.lock();
        if state.closed {
            return Err(Error::conflict("the process is exiting, and records no more"));
        }
        add(&mut state.open);
        if state.open.is_full() {
            self.shared.seal(&mut state);
        }
        Ok(())
    }

    /// How often a study turned out to have moved on without this process.
    pub(super) fn disturbances(&self) -> u64 {
        self.shared.state.lock().disturbances
    }

    pub(super) fn check_accepted(&self, run: RunId) -> Result<()> {
        self.shared.state.lock().refusals.remove(&run).map_or(Ok(()), Err)
    }

    /// Waits until every entry so far is in the log, and returns the position of the last.
    pub fn flush(&self) -> Result<u64> {
        self.wait(PATIENCE, &Stop::default())
    }

    /// A child process may go on with this one's runs, so the log should know of them first.
    pub fn prepare_for_fork(&self) {
        drop(self.wait(BRIEF_PATIENCE, &Stop::default()));
    }

    /// Like `flush`, but content with the spool if the log stays away.
    pub fn settle(&self, stop: &Stop) -> Result<()> {
        let Err(error) = self.wait(SHORT_PATIENCE, stop) else { return Ok(()) };
        self.shared.spill(Duration::ZERO).map_err(|cause| {
            Error::unavailable(format!("what was logged is neither sent ({error}) nor spooled ({cause})"))
        })?;
        if matches!(error.code, Code::Unavailable | Code::Interrupted) { Ok(()) } else { Err(error) }
    }

    fn wait(&self, patience: Duration, stop: &Stop) -> Result<u64> {
        let mut state = self.shared.state.lock();
        self.shared.seal(&mut state);
        let goal = state.delivered + state.waiting.len() as u64;
        while let Some(first) = state.waiting.front().filter(|_| state.delivered < goal) {
            let stuck = state.last_delivery.map_or(first.since, |last| last.max(first.since)).elapsed();
            match state.trouble.clone() {
                Some(error) if error.code != Code::Unavailable => return Err(error),
                error if stuck > patience => {
                    return Err(error.unwrap_or_else(|| Error::unavailable("the log does not answer")));
                }
                _ => stop.check()?,
            }
            state = self.shared.state.wait(state, TICK);
        }
        Ok(state.position)
    }

    /// Runs that have not ended are given up with the lease.
    pub fn close(&self, stop: &Stop) -> Result<()> {
        let settled = self.settle(stop);
        self.shared.shut();
        let (lease, left) = (self.lease.lock().take(), self.shared.spool.lock().release());
        if let Some(folder) = left {
            tracing::warn!(
                "what could not be sent waits in {}; the next command or script that reaches this log sends it",
                folder.display()
            );
        }
        // Giving the lease up would wait for a server that is away, and it runs out by itself.
        let (done, given_up) = mpsc::channel::<()>();
        thread::spawn(move || drop((lease, done)));
        let _ = given_up.recv_timeout(BRIEF_PATIENCE);
        settled
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.shared.shut();
    }
}

impl Shared {
    fn shut(&self) {
        self.state.lock().closed = true;
        self.state.announce();
    }

    fn seal(&self, state: &mut State) {
        if !state.open.entries.is_empty() {
            let parcel = Parcel {
                key: RequestId::random(),
                worker: self.worker,
                entries: mem::take(&mut state.open).entries,
            };
            state.waiting.push_back(Waiting { since: Instant::now(), body: Body::Held(Arc::new(parcel)) });
            self.state.announce();
        }
    }

    fn keep_sealing(&self) {
        let mut warned = false;
        while !self.state.lock().closed {
            thread::sleep(TICK);
            self.seal(&mut self.state.lock());
            if let Err(cause) = self.spill(SPOOL_AFTER)
                && !mem::replace(&mut warned, true)
            {
                tracing::warn!("what was logged waits in memory, since it cannot be spooled: {cause}");
            }
        }
    }

    /// Moves to disk, oldest first, the batches that have waited this long.
    fn spill(&self, age: Duration) -> std::io::Result<()> {
        let mut spool = self.spool.lock();
        loop {
            let state = self.state.lock();
            let at = state.waiting.partition_point(|waiting| matches!(waiting.body, Body::Spooled(_)));
            let due = state.waiting.get(at).filter(|waiting| !state.closed && waiting.since.elapsed() >= age);
            let Some(Body::Held(parcel)) = due.map(|waiting| waiting.body.clone()) else { return Ok(()) };
            let number = state.delivered + at as u64;
            drop(state);
            let file = spool.write(&self.client, number, &parcel)?;
            let mut state = self.state.lock();
            match number.checked_sub(state.delivered) {
                Some(at) => state.waiting[at as usize].body = Body::Spooled(file),
                None => fs::remove_file(file)?,
            }
        }
    }

    fn keep_sending(&self) {
        loop {
            let state = self.state.lock_when(|state| state.closed || !state.waiting.is_empty());
            let Some(Waiting { body, .. }) = state.waiting.front().filter(|_| !state.closed).cloned() else {
                return;
            };
            drop(state);
            let sent = match body {
                Body::Held(parcel) => parcel.send(&self.client),
                Body::Spooled(file) => Parcel::read(&file).and_then(|parcel| parcel.send(&self.client)),
            };
            let (mut state, failed) = (self.state.lock(), sent.is_err());
            state.trouble = sent.map(|recorded| state.deliver(recorded)).err();
            drop(state);
            self.state.announce();
            if failed {
                thread::sleep(RETRY_AFTER);
            }
        }
    }
}

impl State {
    fn deliver(&mut self, Recorded { position, disturbed, refused }: Recorded) {
        if let Some(Waiting { body: Body::Spooled(file), .. }) = self.waiting.pop_front() {
            // One that stays is sent again, and its key makes that harmless.
            drop(fs::remove_file(file));
        }
        (self.position, self.last_delivery) = (position, Some(Instant::now()));
        self.delivered += 1;
        self.disturbances += u64::from(disturbed);
        for refusal in refused {
            self.refusals.entry(refusal.run).or_insert_with(|| {
                warn(&refusal);
                refusal.error
            });
        }
    }
}

pub(super) fn warn(Refusal { run, error }: &Refusal) {
    tracing::warn!("something that run {run} logged was not recorded: {error}");
}
