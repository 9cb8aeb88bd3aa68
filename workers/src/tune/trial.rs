//! Runs one trial: starts its command, passes on what it reports, and records how it ended.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use graven_client::run::{Attempt, Finished, RunEnd};
use graven_client::trial::Trial;
use graven_domain::job::{Exit, ProcessReport, WarmStart};
use graven_domain::metric::Metrics;
use graven_domain::run::{Outcome, RunStatus};
use graven_files::command_for;
use graven_host::{Ended, Launch, Process, Slot};
use graven_values::{Code, Error, OrFail, Parameter, Result, Space, Stored};
use serde_json::json;

use super::Crew;
use super::data::{Data, DataCopy};
use super::inputs::scratch;
use super::reports::Reports;

const POLL_EVERY: Duration = Duration::from_millis(50);
/// With a pruner, reports are sent at once.
const REPORT_EVERY: Duration = Duration::from_millis(500);
const CHECK_IN_EVERY: Duration = Duration::from_secs(1);

pub struct TrialEnd {
    pub trial: Trial,
    pub status: RunStatus,
    pub reason: Option<String>,
    pub metrics: Metrics,
    /// The last line on its stderr, which mostly says why it failed.
    pub last_error_line: Option<String>,
    /// Why a report of its was passed over, if one was.
    pub unread: Option<String>,
}

/// The training data and the validation data.
type Lent = [Option<Arc<DataCopy>>; 2];

#[derive(Default)]
struct Seen {
    reports: Reports,
    last_error_line: Option<String>,
    unread: Option<String>,
}

impl Crew<'_> {
    pub(super) fn run_trial(&self, trial: Trial, slot: Slot) -> Result<TrialEnd> {
        let mut seen = Seen::default();
        let finish = |end: RunEnd| self.client.finish_run(trial.attempt, &end);
        let finished =
            self.attempt(&trial, slot, &mut seen).and_then(finish).or_else(|error| match error.code {
                // The trial's own fault, such as a missing program, is no reason to end the study.
                Code::InvalidInput | Code::NotFound => {
                    finish(Outcome::Failed { reason: error.message }.into())
                }
                _ => Err(error),
            });
        let Finished { status, reason } = finished.or_else(|error| match error.code {
            Code::LeaseLost => Ok(Finished { status: RunStatus::Stopped, reason: Some(error.message) }),
            _ => Err(error),
        })?;
        Ok(TrialEnd {
            trial,
            status,
            reason,
            metrics: seen.reports.last,
            last_error_line: seen.last_error_line,
            unread: seen.unread,
        })
    }

    fn attempt(&self, trial: &Trial, slot: Slot, seen: &mut Seen) -> Result<RunEnd> {
        let scratch = scratch()?;
        let (output, start) = (scratch.path().join("output"), scratch.path().join("warm-start"));
        fs::create_dir(&output).or_fail(Code::Unavailable, "cannot make a temporary folder")?;
        match trial
            .warm_start
            .as_ref()
            .map(|model| self.client.restore(&self.client.model(&model.parse()?)?.files, &start))
        {
            Some(Err(error))
                if error.code == Code::NotFound && self.job.warm_start == Some(WarmStart::Best) =>
            {
                return Ok(Outcome::Stopped {
                    reason: "a better model replaced the one that it was to begin from".to_owned(),
                }
                .into());
            }
            fetched => fetched.transpose()?,
        };
        let lend = |data: &Option<Data>| data.as_ref().map(|data| data.lend(&self.client)).transpose();
        let data = [lend(&self.inputs.data)?, lend(&self.inputs.validation)?];
        let mut process = Process::spawn(self.launch(trial, &output, &start, &data)?, &slot)?;
        let cut_short = self.watch(trial.attempt, &mut process, &mut seen.reports)?;
        let mut ended = process.finish()?;
        drop(slot);
        seen.reports.add(std::mem::take(&mut ended.segments));
        seen.last_error_line = ended.last_error_line.take();
        seen.unread = ended.unread.first.take();
        while seen.reports.fills_a_batch() {
            self.send(trial.attempt, &mut seen.reports)?;
        }
        let outcome = if cut_short { Outcome::Pruned } else { self.outcome(&ended, &data) };
        let (outcome, files) =
            match (outcome == Outcome::Completed).then(|| self.store_model(&output, &seen.reports.last)) {
                Some(Err(error)) if error.code == Code::InvalidInput => {
                    (Outcome::Failed { reason: error.message }, None)
                }
                stored => (outcome, stored.transpose()?.flatten()),
            };
        let printed =
            (!ended.output.is_empty()).then(|| self.client.store_file(ProcessReport::OUTPUT, &ended.output));
        let process = ProcessReport { exit: ended.exit, usage: ended.usage, output: printed.transpose()? };
        Ok(RunEnd { outcome, segments: seen.reports.batch(), files, process: Some(process) })
    }

    fn launch(&self, trial: &Trial, output: &Path, start: &Path, data: &Lent) -> Result<Launch> {
        let (command, params) = command_for(&self.job.commands, &trial.params, &self.space_for(trial)?)?;
        let own = [
            ("GRAVEN_PARAMS", Some(json!(params).to_string().into())),
            ("GRAVEN_OUTPUT", Some(output.into())),
            ("GRAVEN_WARM_START", trial.warm_start.as_ref().map(|_| start.into())),
            ("GRAVEN_DATA", data[0].as_ref().map(|copy| copy.path().into())),
            ("GRAVEN_VALIDATION", data[1].as_ref().map(|copy| copy.path().into())),
            ("GRAVEN_RUN", Some(trial.attempt.run.to_string().into())),
            ("GRAVEN_TRIAL", Some(OsString::from(trial.number.to_string()))),
        ];
        let env = own.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let time_limit =
            self.job.resources.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Launch { command, folder: self.inputs.folder.clone(), env, time_limit })
    }

    /// The commands were written for the declared space, so a parameter that an edit has removed is
    /// one that does not apply. One that an edit has added is taken from the study as it is now.
    fn space_for(&self, trial: &Trial) -> Result<Space> {
        let declared = &self.study.declared_space;
        if trial.params.keys().all(|name| declared.get(name).is_some()) {
            return Ok(declared.clone());
        }
        let mut parameters: Vec<_> = self.client.study(&self.study.study)?.space.parameters.into();
        let removed =
            declared.parameters().iter().filter(|old| !parameters.iter().any(|now| now.name == old.name));
        parameters
            .extend(removed.map(|old| Parameter::new(&old.name, old.range.clone())).collect::<Vec<_>>());
        Ok(Space::new(parameters)?)
    }

    /// Returns when the process is over, or true as soon as the trial is to be pruned.
    fn watch(&self, attempt: Attempt, process: &mut Process, reports: &mut Reports) -> Result<bool> {
        let (mut reported, mut checked_in, mut shown) = (Instant::now(), Instant::now(), String::new());
        loop {
            let polled = process.poll(POLL_EVERY);
            reports.add(polled.segments);
            self.stop.check()?;
            if polled.over {
                return Ok(false);
            }
            let due =
                self.study.pruner.is_some() || reported.elapsed() >= REPORT_EVERY || reports.fills_a_batch();
            if due && !reports.is_empty() {
                reported = Instant::now();
                if unless_away(self.send(attempt, reports))? == Some(true) {
                    return Ok(true);
                }
            }
            if checked_in.elapsed() >= CHECK_IN_EVERY {
                let tail = process.tail();
                if unless_away(self.client.check_in(attempt, (tail != shown).then_some(&tail)))?
                    == Some(false)
                {
                    return Err(Error::new(
                        Code::LeaseLost,
                        "the study was stopped, or gave this attempt up",
                    ));
                }
                (checked_in, shown) = (Instant::now(), tail);
            }
        }
    }

    fn send(&self, attempt: Attempt, reports: &mut Reports) -> Result<bool> {
        let batch = reports.batch();
        self.client
            .report_metrics(attempt, &batch, self.study.pruner.is_some())
            .inspect(|_| reports.sent(&batch))
    }

    fn outcome(&self, ended: &Ended, data: &Lent) -> Outcome {
        if let Some(damage) = data.iter().flatten().find_map(|copy| copy.check().err()) {
            return Outcome::Failed { reason: damage.message };
        }
        let stale =
            self.study.objectives.iter().find_map(|objective| ended.unread.stale.get(&objective.metric));
        let reason = match (ended.exit, stale) {
            _ if ended.timed_out => {
                format!("it ran past its time limit of {} s", self.job.resources.seconds.unwrap_or_default())
            }
            (Exit::Status(0), None) => return Outcome::Completed,
            (Exit::Status(0), Some(cause)) => format!("its last report is unreadable: {cause}"),
            (Exit::Status(status), _) => format!("it exited with status {status}"),
            (Exit::Signal(signal), _) => format!("it was ended by signal {signal}"),
        };
        Outcome::Failed { reason }
    }

    /// A model that cannot enter the top N is not worth sending.
    fn store_model(&self, output: &Path, metrics: &Metrics) -> Result<Option<Stored>> {
        if fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_none()) {
            return Ok(None);
        }
        if let [objective] = &self.study.objectives[..] {
            let loss = |value: f64| objective.direction.loss(value);
            let (ours, cut) = (metrics.get(&objective.metric), self.client.value_to_beat(&self.study.study)?);
            if ours.is_none_or(|ours| cut.is_some_and(|cut| loss(ours.0) > loss(cut))) {
                return Ok(None);
            }
        }
        self.client.store_folder(output).map(Some)
    }
}

/// Hours of training are not thrown away because the log is out of reach for a while.
fn unless_away<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::Unavailable => Ok(None),
        result => result.map(Some),
    }
}
