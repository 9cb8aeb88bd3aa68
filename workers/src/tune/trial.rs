//! Runs one trial: starts its command, passes on what it reports, and records how it ended.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use graven_client::run::{Finished, RunEnd};
use graven_client::trial::Trial;
use graven_domain::job::WarmStart;
use graven_domain::metric::Metrics;
use graven_domain::run::{Outcome, RunStatus};
use graven_files::command_for;
use graven_host::{Ended, Launch, Slot};
use graven_values::{Code, Parameter, Result, Space, Stored};
use serde_json::json;

use super::Crew;
use super::data::{Data, DataCopy};
use crate::reports::Reports;
use crate::scratch::{self, Scratch};
use crate::watch::{self, Watch};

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
        let scratch = Scratch::inside(&self.inputs.local.room, "graven-")?;
        let (output, start) = (scratch.path().join("output"), scratch.path().join("warm-start"));
        scratch::make(&output)?;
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
        let has_pruner = self.study.pruner.is_some();
        let watch = Watch { client: &self.client, stop: self.stop, attempt: trial.attempt, has_pruner };
        let (mut ended, cut_short) =
            watch.run(self.launch(trial, &output, &start, &data)?, slot, &mut seen.reports)?;
        seen.last_error_line = ended.last_error_line.take();
        seen.unread = ended.unread.first.take();
        let outcome = if cut_short { Outcome::Pruned } else { self.outcome(&ended, &data) };
        let (outcome, files) =
            match (outcome == Outcome::Completed).then(|| self.store_model(&output, &seen.reports.last)) {
                Some(Err(error)) if error.code == Code::InvalidInput => {
                    (Outcome::Failed { reason: error.message }, None)
                }
                stored => (outcome, stored.transpose()?.flatten()),
            };
        Ok(RunEnd { outcome, segments: seen.reports.batch(), files, process: Some(watch.report(&ended)?) })
    }

    fn launch(&self, trial: &Trial, output: &Path, start: &Path, data: &Lent) -> Result<Launch> {
        let (command, params) = command_for(&self.job.commands, &trial.params, &self.space_for(trial)?)?;
        let own = [
            ("GRAVEN_PARAMS", Some(json!(params).to_string().into())),
            ("GRAVEN_OUTPUT", Some(output.into())),
            ("GRAVEN_WARM_START", trial.warm_start.as_ref().map(|_| start.into())),
            (
                "GRAVEN_DATA",
                data[0]
                    .as_ref()
                    .map(|copy| copy.path())
                    .or(self.inputs.local.data.as_deref())
                    .map(OsString::from),
            ),
            ("GRAVEN_VALIDATION", data[1].as_ref().map(|copy| copy.path().into())),
            ("GRAVEN_RUN", Some(trial.attempt.run.to_string().into())),
            ("GRAVEN_TRIAL", Some(OsString::from(trial.number.to_string()))),
        ];
        let env = own.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let time_limit = watch::time_limit(&self.job.resources);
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

    fn outcome(&self, ended: &Ended, data: &Lent) -> Outcome {
        if let Some(damage) = data.iter().flatten().find_map(|copy| copy.check().err()) {
            return Outcome::Failed { reason: damage.message };
        }
        let objectives = self.study.objectives.iter().map(|objective| &objective.metric);
        watch::failure(ended, &self.job.resources, objectives)
            .map_or(Outcome::Completed, |reason| Outcome::Failed { reason })
    }

    /// A model that cannot enter the top N is not worth sending.
    fn store_model(&self, output: &Path, metrics: &Metrics) -> Result<Option<Stored>> {
        if scratch::is_empty(output) {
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
