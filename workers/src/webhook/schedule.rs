//! How long to wait after each failure.

use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::time::Duration;

use graven_values::{Error, Result};

/// A little over three days.
const DEFAULT: &str = "1s,2s,5s,15s,1m,5m,30m,2h,5h,10h,14h,20h,24h";
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Schedule(Vec<Duration>);

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let waits =
            if text.trim().is_empty() { DEFAULT } else { text }.split(',').map(graven_files::duration);
        let named = |error: Error| Error { message: format!("in GRAVEN_WEBHOOK_RETRIES, {error}"), ..error };
        waits.collect::<Result<_>>().map(Self).map_err(named)
    }
}

impl Schedule {
    /// `None` once the retries are used up. Up to a fifth is added at random, so that endpoints which
    /// failed together do not retry together.
    pub fn wait(&self, earlier_failures: u32, asked: Option<Duration>) -> Option<Duration> {
        let chance = RandomState::new().hash_one(()) as f64 / u64::MAX as f64;
        let planned = self.0.get(earlier_failures as usize)?.mul_f64(1.0 + chance / 5.0);
        Some(planned.max(asked.unwrap_or_default().min(LONGEST_RETRY_AFTER)))
    }
}
