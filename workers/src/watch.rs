//! Runs a user's command for a run, and passes on what it reports and prints.

use std::time::{Duration, Instant};

use graven_client::Client;
use graven_client::run::Attempt;
use graven_domain::job::{Exit, ProcessReport, Resources};
use graven_host::{Ended, Launch, Process, Slot};
use graven_values::{Code, Error, Result};

use crate::Stop;
use crate::reports::Reports;

const POLL_EVERY: Duration = Duration::from_millis(50);
/// With a pruner, reports are sent at once.
const REPORT_EVERY: Duration = Duration::from_millis(500);
const CHECK_IN_EVERY: Duration = Duration::from_secs(1);

pub struct Watch<'a> {
    pub client: &'a Client,
    pub stop: &'a Stop,
    pub attempt: Attempt,
    pub has_pruner: bool,
}

impl Watch<'_> {
    /// Also says whether the pruner cut it short. Less than a batch of `reports` is left unsent.
    pub fn run(&self, launch: Launch, slot: Slot, reports: &mut Reports) -> Result<(Ended, bool)> {
        let mut process = Process::spawn(launch, &slot)?;
        let pruned = self.follow(&mut process, reports)?;
        let mut ended = process.finish()?;
        drop(slot);
        reports.add(std::mem::take(&mut ended.segments));
        self.send_full_batches(reports)?;
        Ok((ended, pruned))
    }

    pub fn send_full_batches(&self, reports: &mut Reports) -> Result<()> {
        while reports.fills_a_batch() {
            self.send(reports)?;
        }
        Ok(())
    }

    /// Stores what the command printed.
    pub fn report(&self, ended: &Ended) -> Result<ProcessReport> {
        let printed =
            (!ended.output.is_empty()).then(|| self.client.store_file(ProcessReport::OUTPUT, &ended.output));
        Ok(ProcessReport { exit: ended.exit, usage: ended.usage, output: printed.transpose()? })
    }

    /// Returns when the process is over, or true as soon as the trial is to be pruned.
    fn follow(&self, process: &mut Process, reports: &mut Reports) -> Result<bool> {
        let (mut reported, mut checked_in, mut shown) = (Instant::now(), Instant::now(), String::new());
        loop {
            let polled = process.poll(POLL_EVERY);
            reports.add(polled.segments);
            self.stop.check()?;
            if polled.over {
                return Ok(false);
            }
            let due = self.has_pruner || reported.elapsed() >= REPORT_EVERY || reports.fills_a_batch();
            if due && !reports.is_empty() {
                reported = Instant::now();
                if unless_away(self.send(reports))? == Some(true) {
                    return Ok(true);
                }
            }
            if checked_in.elapsed() >= CHECK_IN_EVERY {
                let tail = process.tail();
                if unless_away(self.client.check_in(self.attempt, (tail != shown).then_some(&tail)))?
                    == Some(false)
                {
                    return Err(Error::new(
                        Code::LeaseLost,
                        "the run was stopped, or this attempt was given up",
                    ));
                }
                (checked_in, shown) = (Instant::now(), tail);
            }
        }
    }

    fn send(&self, reports: &mut Reports) -> Result<bool> {
        let batch = reports.batch();
        self.client.report_metrics(self.attempt, &batch, self.has_pruner).inspect(|_| reports.sent(&batch))
    }
}

pub fn time_limit(resources: &Resources) -> Option<Duration> {
    resources.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
}

/// Why the command counts as failed, if it does. An unreadable last report of a `deciding` metric is
/// a failure, since an earlier value would stand in for it.
pub fn failure<'a>(
    ended: &Ended,
    resources: &Resources,
    deciding: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    let stale = deciding.into_iter().find_map(|metric| ended.unread.stale.get(metric));
    Some(match (ended.exit, stale) {
        _ if ended.timed_out => {
            format!("it ran past its time limit of {} s", resources.seconds.unwrap_or_default())
        }
        (Exit::Status(0), None) => return None,
        (Exit::Status(0), Some(cause)) => format!("its last report is unreadable: {cause}"),
        (Exit::Status(status), _) => format!("it exited with status {status}"),
        (Exit::Signal(signal), _) => format!("it was ended by signal {signal}"),
    })
}

/// Hours of training are not thrown away because the log is out of reach for a while.
fn unless_away<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::Unavailable => Ok(None),
        result => result.map(Some),
    }
}
