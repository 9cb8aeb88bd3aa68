//! When work must stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Clock {
    deadline: Instant,
    cancel: Arc<AtomicBool>,
}

impl Clock {
    pub fn new(deadline: Instant, cancel: Arc<AtomicBool>) -> Self {
        Self { deadline, cancel }
    }

    pub fn cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    pub fn cancel(&self) -> &AtomicBool {
        &self.cancel
    }

    /// Seconds left; none once the work is cancelled.
    pub fn left(&self) -> f64 {
        if self.cancelled() {
            0.0
        } else {
            self.deadline.saturating_duration_since(Instant::now()).as_secs_f64()
        }
    }

    /// A clock that runs out after `seconds`, or with this one if that is sooner.
    pub fn within(&self, seconds: f64) -> Self {
        let deadline = Instant::now() + Duration::from_secs_f64(seconds.min(self.left()).max(0.0));
        Self { deadline, cancel: self.cancel.clone() }
    }

    /// A clock that runs out `seconds` before this one.
    pub fn sparing(&self, seconds: f64) -> Self {
        self.within(self.left() - seconds)
    }
}

/// Tells after each round of training whether another fits.
pub struct Pace<'a> {
    clock: &'a Clock,
    /// When the first round, which also pays for binning, ended.
    warm: Option<Instant>,
    pub rounds: u32,
    pub ran_out: bool,
}

impl<'a> Pace<'a> {
    pub fn new(clock: &'a Clock) -> Self {
        Self { clock, warm: None, rounds: 0, ran_out: false }
    }

    pub fn another_fits(&mut self) -> bool {
        self.warm.get_or_insert_with(Instant::now);
        self.rounds += 1;
        self.ran_out = self.clock.left() <= self.seconds_per_round();
        !self.ran_out
    }

    pub fn seconds_per_round(&self) -> f64 {
        self.warm.map_or(0.0, |warm| warm.elapsed().as_secs_f64() / f64::from(self.rounds.max(2) - 1))
    }
}
