//! A step that is a command, or a function in its place.

use std::ffi::OsString;
use std::path::Path;
use std::thread;

use graven_client::pipeline::Execution;
use graven_client::run::{Attempt, RunEnd};

use graven_domain::pipeline::Confusion;
use graven_domain::run::Outcome;
use graven_files::{Folder, Step, fill_command};
use graven_host::{Allocator, Ended, Launch, Slot};
use graven_values::{Code, Result, Stored};
use serde_json::json;

use super::{ASK_EVERY, Runner, predictions};
use crate::reports::{Reports, Scored};
use crate::scratch;
use crate::watch::{self, Watch};

pub(super) const OUTPUT: &str = "output";

/// One go of a step's command.
struct Go {
    /// Absent if the command could not be started.
    ended: Option<Ended>,
    failure: Option<String>,
    confusion: Option<Confusion>,
}

/// What a step's goes share.
struct Task<'a> {
    step: &'a Step,
    command: &'a [String],
    watch: Watch<'a>,
    reports: Reports,
}

impl Runner<'_> {
    pub(super) fn command_step(
        &mut self,
        step: &Step,
        command: &[String],
        attempt: Attempt,
        execution: &Execution,
    ) -> Result<RunEnd> {
        let driver = self.driver;
        let watch = Watch { client: &driver.client, stop: &driver.stop, attempt, has_pruner: false };
        let mut task = Task { step, command, watch, reports: Reports::default() };
        let go = match self.score_current(&mut task, execution)? {
            Some(failed) => failed,
            None => {
                task.reports.of = Some(Scored::NewModel);
                self.go(&mut task, execution.product.as_ref())?
            }
        };
        let process = go.ended.map(|ended| task.watch.report(&ended)).transpose()?;
        let mut end = RunEnd { segments: task.reports.batch(), process, ..Outcome::Completed.into() };
        let output = self.folders.scratch(OUTPUT);
        match (go.failure, go.confusion) {
            (Some(reason), _) => end.outcome = Outcome::Failed { reason },
            (None, Some(confusion)) => driver.client.record_confusion(driver.driven(), &confusion)?,
            // What the evaluating step leaves is no model.
            (None, None) if step.require.is_some() || scratch::is_empty(&output) => {}
            (None, None) => end.files = Some(driver.client.store_folder(&output)?),
        }
        Ok(end)
    }

    /// Runs the evaluating step on the model in use, if the gate compares with it, and puts the
    /// folders back so that the new model meets the same rows. Returns that go only if it failed.
    fn score_current(&mut self, task: &mut Task, execution: &Execution) -> Result<Option<Go>> {
        let compared = task.step.require.as_deref().is_some_and(graven_domain::gate::compares);
        let Some(current) = execution.current.as_ref().filter(|_| compared) else { return Ok(None) };
        task.reports.of = Some(Scored::ModelInUse);
        let mut go = self.go(task, Some(&current.files))?;

        if let Some(reason) = &mut go.failure {
            *reason = format!("{reason} when it scored {}, the model in use", current.model);
            return Ok(Some(go));
        }
        self.folders.roll_back(&self.driver.client).map(|()| None)
    }

    fn go(&self, task: &mut Task, model: Option<&Stored>) -> Result<Go> {
        let Task { step, watch, reports, .. } = task;
        if let Some(files) = model.filter(|_| step.require.is_some() || step.names(Folder::Model)) {
            self.folders.lay_out_model(watch.client, files)?;
        }
        let output = self.folders.fresh(OUTPUT)?;
        let (ended, failure) = if let Some(functions) = self.pipeline.functions {
            self.call(functions, step, reports)?
        } else {
            let launch = self.launch(step, task.command, watch.attempt, &output);
            let ended = match watch.run(launch, self.slot(step)?, reports) {
                // The step's own fault, such as a missing program.
                Err(error) if matches!(error.code, Code::InvalidInput | Code::NotFound) => {
                    return Ok(Go { ended: None, failure: Some(error.message), confusion: None });
                }
                ran => ran?.0,
            };
            let gated =
                step.require.iter().flatten().flat_map(|one| [&one.metric].into_iter().chain(&one.current));
            let failure = watch::failure(&ended, &step.resources, gated);
            (ended, failure)
        };
        let scored = failure.is_none() && step.require.is_some();
        let confusion = if scored { predictions::score(&output, reports)? } else { None };
        watch.send_full_batches(reports)?;
        Ok(Go { ended: Some(ended), failure, confusion })
    }

    fn launch(&self, step: &Step, command: &[String], attempt: Attempt, output: &Path) -> Launch {
        let (file, folders) = (&self.pipeline.file, self.folders.paths());
        let path = |folder, applies: bool| applies.then(|| OsString::from(&folders[&folder]));
        let own = [
            ("GRAVEN_PARAMS", Some(json!(file.params).to_string().into())),
            ("GRAVEN_OUTPUT", Some(output.into())),
            ("GRAVEN_DATA", path(Folder::Training, self.folders.is_versioned())),
            ("GRAVEN_VALIDATION", path(Folder::Evaluation, file.evaluation.is_some())),
            ("GRAVEN_WARM_START", None),
            ("GRAVEN_RUN", Some(attempt.run.to_string().into())),
            ("GRAVEN_EXECUTION", Some(self.driver.id.to_string().into())),
        ];
        Launch {
            command: fill_command(command, &file.params, &folders),
            folder: file.folder.clone(),
            env: own.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            time_limit: watch::time_limit(&step.resources),
        }
    }

    /// Waits while other runs have the GPUs.
    fn slot(&self, step: &Step) -> Result<Slot> {
        let allocator = Allocator::new(&step.resources)?;
        loop {
            if let Some(slot) = allocator.try_slot()? {
                return Ok(slot);
            }
            self.driver.stop.check()?;
            thread::sleep(ASK_EVERY);
        }
    }
}
