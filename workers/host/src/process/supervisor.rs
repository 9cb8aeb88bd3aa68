//! The thread that sees a command through, however seldom it is polled.

use std::io::PipeReader;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use graven_values::Result;

use super::Ended;
use super::meter::Meter;
use super::streams::{Printed, Streams};
use crate::group::Group;
use crate::pipe;

/// When a command exits, a `tee` that it started may still hold its last reports.
const LINGER: Duration = Duration::from_millis(500);

pub struct Supervisor {
    pub group: Group,
    pub streams: Streams,
    pub meter: Meter,
    pub deadline: Option<Instant>,
    /// Closes when the command is no longer wanted.
    pub stop: PipeReader,
}

#[derive(PartialEq)]
enum Cause {
    Exited,
    Stopped,
    TimedOut,
}

impl Supervisor {
    pub fn run(mut self) -> Result<Ended> {
        let cause = self.watch();
        self.streams.drain();
        self.streams.announce_end();
        let since = Instant::now();
        while cause == Cause::Exited && self.streams.is_open() && since.elapsed() < LINGER {
            self.streams.pump(LINGER.saturating_sub(since.elapsed()));
        }
        self.meter.sample_last(&self.group, cause == Cause::Exited);
        let reaped = self.group.end(|time| self.streams.pump(time))?;
        let Printed { segments, output, last_error_line, unread } = self.streams.close();
        let (usage, timed_out) = (self.meter.usage(&reaped), cause == Cause::TimedOut);
        Ok(Ended { exit: reaped.exit, timed_out, usage, segments, output, last_error_line, unread })
    }

    fn watch(&mut self) -> Cause {
        loop {
            let now = Instant::now();
            if self.group.has_exited() {
                return Cause::Exited;
            } else if pipe::is_closed(&self.stop) {
                return Cause::Stopped;
            } else if self.deadline.is_some_and(|deadline| now >= deadline) {
                return Cause::TimedOut;
            }
            let next_sample = self.meter.sample_if_due(&self.group);
            let until = self.deadline.map_or(next_sample, |deadline| deadline.min(next_sample));
            self.streams.follow([self.group.exit_fd(), self.stop.as_fd()], until.duration_since(now));
        }
    }
}
