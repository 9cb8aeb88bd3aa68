//! How long a study has been worked on, told from the times of its events.

use graven_domain::study::StudyEvent;
use jiff::Timestamp;

/// With no trial running, a longer gap than this is a pause, and not the time between two trials.
const LONGEST_GAP_SECONDS: f64 = 2.0;

#[derive(Default)]
pub struct Clock {
    seconds: f64,
    /// None until the first trial starts.
    last: Option<Timestamp>,
}

impl Clock {
    /// `running` says whether a trial ran from the last event up to `now`.
    pub fn read(&self, now: Timestamp, running: bool) -> f64 {
        let since = self.last.map_or(0.0, |last| now.duration_since(last).as_secs_f64().max(0.0));
        self.seconds + if running || since <= LONGEST_GAP_SECONDS { since } else { 0.0 }
    }

    /// A trial that turns out to be lost may have been dead all night.
    pub fn note(&mut self, time: Timestamp, event: &StudyEvent, running: bool) {
        let lost = matches!(event, StudyEvent::TrialInterrupted { .. });
        let started = self.last.is_some() || matches!(event, StudyEvent::TrialSampled { .. });
        *self = Self { seconds: self.read(time, running && !lost), last: started.then_some(time) };
    }
}
