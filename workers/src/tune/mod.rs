//! `graven tune`: runs a study's trials as commands on this machine. Any number of processes may
//! work on one study at once.

mod data;
mod inputs;
mod own_sampler;

mod trial;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{panic, thread};

use graven_client::study::Study;
use graven_client::trial::{Next, TrialRequest};
use graven_client::{Client, Lease};
use graven_domain::job::Job;
use graven_domain::run::RunStatus;
use graven_host::Allocator;
use graven_values::{Code, Result, RunId};
use parking_lot::{Condvar, Mutex};

use self::inputs::Inputs;
pub use self::inputs::Workplace;
use self::own_sampler::OwnSampler;
pub use self::trial::TrialEnd;
use crate::Stop;

/// How often an idle worker asks whether there is work, such as a trial that another has lost.
const ASK_EVERY: Duration = Duration::from_millis(200);

pub struct Tune<'a> {
    pub study: &'a Study,
    pub workplace: Workplace,
    /// Run only what is queued, until this run has ended.
    pub until: Option<RunId>,
    pub stop: &'a Stop,
    pub show: &'a (dyn Fn(&TrialEnd) + Sync),
}

/// What the threads of one process share. Each runs one trial at a time.
struct Crew<'a> {
    client: Client,
    study: &'a Study,
    job: Job,
    until: Option<RunId>,
    stop: &'a Stop,
    show: &'a (dyn Fn(&TrialEnd) + Sync),
    allocator: Allocator,
    inputs: Inputs,
    own_sampler: Mutex<OwnSampler>,
    lease: Lease,

    /// A thread has met an error, so the others start no more trials.
    broken: AtomicBool,
    /// Wakes the idle threads when one finds that the study is done.
    idle: (Mutex<()>, Condvar),
}

impl Tune<'_> {
    pub fn run(self, client: &Client) -> Result<()> {
        let Self { study, workplace: Workplace { job, allocator, checkout, local }, until, stop, show } =
            self;
        let client = client.about(&study.study);
        let threads = (job.concurrency as usize).min(allocator.capacity().unwrap_or(usize::MAX)).max(1);
        let crew = Crew {
            inputs: Inputs::new(&client, study, checkout, local)?,
            own_sampler: Mutex::default(),
            lease: client.lease()?,

            broken: AtomicBool::new(false),
            idle: Default::default(),
            client,
            study,
            job,
            until,
            stop,
            show,
            allocator,
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(|| crew.work_and_wake())).collect();
            let ends: Vec<_> = threads
                .into_iter()
                .map(|one| one.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect();
            ends.into_iter().collect()
        })
    }
}

impl Crew<'_> {
    fn work_and_wake(&self) -> Result<()> {
        let worked = self.work();
        self.broken.fetch_or(worked.is_err(), Ordering::Relaxed);
        self.idle.1.notify_all();
        worked
    }

    fn work(&self) -> Result<()> {
        let mut offer = None;
        while !self.broken.load(Ordering::Relaxed) && !self.has_got_there()? {
            self.stop.check()?;
            let slot = self.allocator.try_slot()?;
            let request = TrialRequest {
                params: None,
                offer: offer.take(),
                queued_only: self.until.is_some(),
                busy: slot.is_none(),

                source: Some(self.inputs.source(&self.client, &self.study.study)?),
                ..TrialRequest::default()
            };
            match (self.client.start_trial(&self.study.study, self.lease.worker(), &request)?, slot) {
                (Next::Run(trial), Some(slot)) => (self.show)(&self.run_trial(trial, slot)?),
                (Next::NeedsOffer, _) => offer = Some(self.own_sampler.lock().offer(self)?),
                (Next::Done, _) => break,
                (_, slot) => {
                    drop(slot);
                    self.idle.1.wait_for(&mut self.idle.0.lock(), ASK_EVERY);
                }
            }
        }
        Ok(())
    }

    fn has_got_there(&self) -> Result<bool> {
        match self.until.map(|run| self.client.run(run)) {
            None => Ok(false),
            // It is still in the queue.
            Some(Err(error)) if error.code == Code::NotFound => Ok(false),
            Some(run) => Ok(!matches!(run?.status, RunStatus::Running | RunStatus::Waiting)),
        }
    }
}
