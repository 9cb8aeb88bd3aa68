//! What this very process uses during a stretch of its life, with the children that end in it.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use graven_domain::job::{GpuUsage, Usage};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::members;
use crate::slot::Cards;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);

pub struct OwnMeter {
    began: Instant,
    cpu_seconds: f64,
    sampling: (Sender<()>, JoinHandle<Option<GpuUsage>>),
}

impl OwnMeter {
    pub fn start() -> Self {
        let (hold, held) = mpsc::channel();
        let sampling = thread::spawn(move || {
            let is_due = || held.recv_timeout(SAMPLE_EVERY) == Err(RecvTimeoutError::Timeout);
            // Waking the driver is slow, and a run of under a second is spared it.
            let cards = is_due().then(|| Cards::at_least(1).ok())??;
            let (mut usage, mut samples) = (GpuUsage::default(), 0.0);
            while samples == 0.0 || is_due() {
                samples += 1.0;
                cards.load()?.add_to(&mut usage, 1.0 / samples);
            }
            Some(usage)
        });
        Self { began: Instant::now(), cpu_seconds: cpu_seconds(), sampling: (hold, sampling) }
    }

    /// Memory is the peak of the whole process, and the GPUs are all that it can see.
    pub fn finish(self) -> Usage {
        drop(self.sampling.0);
        let own = members::measure(std::process::id().cast_signed());
        Usage {
            seconds: self.began.elapsed().as_secs_f64(),
            cpu_seconds: cpu_seconds() - self.cpu_seconds,
            peak_memory_bytes: own.map_or(0, |own| own.peak_memory_bytes),
            gpu: self.sampling.1.join().ok().flatten(),
        }
    }
}

fn cpu_seconds() -> f64 {
    let used =
        [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].into_iter().filter_map(|who| getrusage(who).ok());
    used.map(|used| (used.user_time() + used.system_time()).num_microseconds() as f64 / 1e6).sum()
}
