//! A length of time, as users type it.

use std::time::Duration;

use graven_values::{Error, Result};

const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// `10s`, `1.5m` or `2h 30m`, up to a year. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| *duration <= LONGEST).ok_or_else(|| {
        Error::invalid(format!("{text:?} is not a duration of up to a year"))
            .hint("write one such as 500ms, 10s or 2h 30m")
    })
}
