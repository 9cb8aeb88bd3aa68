//! A run that has started: what it accepts, and from which attempt.

use std::collections::{BTreeMap, BTreeSet};

use graven_values::{Code, Error, PackId, Params, Result, Stored};
use serde::{Deserialize, Serialize};

use super::{Attachment, Description, RunCommand, RunEvent, RunStatus, Setup, Subject};
use crate::metric::{Metrics, Segment};

const MAX_METRIC_KEYS: usize = 10_000;
/// Parameters and tags together.
const MAX_NAMES: usize = 10_000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Started {
    pub subject: Subject,
    pub params: Params,
    pub setup: Setup,
    pub status: RunStatus,
    pub attempt: u32,
    /// Of the present attempt.
    pub metrics: Metrics,
    pub files: Option<Stored>,
    tags: BTreeSet<String>,
    /// The packs of each attachment, by its path.
    attached: BTreeMap<String, Vec<PackId>>,
    /// Whether the present attempt was given up, and did not end by itself.
    lost: bool,
}

impl Started {
    pub(super) fn new(subject: Subject, params: Params, setup: Setup) -> Self {
        let (metrics, files, tags, attached) = Default::default();
        Self {
            subject,
            params,
            setup,
            status: RunStatus::Running,
            attempt: 1,
            metrics,
            files,
            tags,
            attached,
            lost: false,
        }
    }

    pub(super) fn evolve(&mut self, event: RunEvent) {
        match event {
            RunEvent::RunStarted { .. } => {}
            RunEvent::MetricReported { segments, .. } => {
                self.metrics
                    .extend(segments.into_iter().filter_map(|mut one| Some((one.key, one.values.pop()?))));
            }
            RunEvent::RunDescribed { description, .. } => {
                description.apply(&mut self.params);
                self.tags.extend(description.tags.into_keys());
            }
            RunEvent::FilesAttached { attachment, .. } => {
                self.attached.retain(|path, _| !attachment.displaces(path));
                self.attached.insert(attachment.path, attachment.files.packs);
            }
            RunEvent::AttemptLost { .. } => (self.status, self.lost) = (RunStatus::Waiting, true),
            RunEvent::AttemptRevived { .. } => (self.status, self.lost) = (RunStatus::Running, false),
            RunEvent::RunRetried { attempt, setup, .. } => {
                (self.status, self.attempt, self.setup, self.lost) =
                    (RunStatus::Running, attempt, setup, false);
                self.metrics.clear();
            }
            RunEvent::RunFinished { outcome, files, .. } => {
                (self.status, self.files) = (outcome.status(), files)
            }
            RunEvent::RunFilesDropped { .. } => self.files = None,
        }
    }

    pub(super) fn decide(&self, command: RunCommand) -> Result<Option<RunEvent>> {
        Ok(match command {
            RunCommand::Start { .. } => return Err(Error::conflict("the run has started already")),
            RunCommand::Report { attempt, segments } => {
                self.fence(attempt)?;
                self.check_segments(&segments)?;
                (!segments.is_empty()).then_some(RunEvent::MetricReported { attempt, segments })
            }
            RunCommand::Finish { attempt, outcome, files, process, time } => {
                self.fence(attempt)?;
                Some(RunEvent::RunFinished { attempt, outcome, files, process, time })
            }
            RunCommand::Describe { attempt, description } => {
                self.fence(attempt)?;
                self.check_description(&description)?;
                Some(RunEvent::RunDescribed { attempt, description })
            }
            RunCommand::Attach { attempt, attachment } => {
                self.fence(attempt)?;
                Attachment::check_path(&attachment.path)?;
                let displaced = self.attached.iter().filter(|(path, _)| attachment.displaces(path));
                let displaced = displaced.flat_map(|(_, packs)| packs).copied().collect();
                Some(RunEvent::FilesAttached { attempt, attachment, displaced })
            }
            // A trial that has ended has been counted by its study. Nothing rests on a script's end.
            RunCommand::Revive { attempt, worker } => {
                let open =
                    self.status == RunStatus::Waiting || matches!(self.subject, Subject::Script { .. });
                (self.lost && open && self.attempt == attempt)
                    .then_some(RunEvent::AttemptRevived { attempt, worker })
            }
            RunCommand::Expire { attempt, reason } => {
                self.fence(attempt).ok().map(|()| RunEvent::AttemptLost { attempt, reason })
            }
            RunCommand::Retry { worker, setup } if self.status == RunStatus::Waiting => {
                Some(RunEvent::RunRetried { attempt: self.attempt + 1, worker, setup })
            }
            RunCommand::Retry { .. } => return Err(Error::conflict("the run is not waiting for a worker")),
            RunCommand::End { outcome } => matches!(self.status, RunStatus::Running | RunStatus::Waiting)
                .then_some(RunEvent::RunFinished {
                    attempt: self.attempt,
                    outcome,
                    files: None,
                    process: None,
                    time: None,
                }),
            RunCommand::DropFiles => {
                self.files.as_ref().map(|files| RunEvent::RunFilesDropped { packs: files.packs.clone() })
            }
        })
    }

    fn fence(&self, attempt: u32) -> Result<()> {
        if self.status == RunStatus::Running && self.attempt == attempt {
            return Ok(());
        }
        let now = format!("the run is {} at attempt {}", self.status, self.attempt);
        Err(Error::new(Code::LeaseLost, format!("attempt {attempt} no longer counts: {now}"))
            .hint("a worker that is silent past its lease loses its runs"))
    }

    fn check_description(&self, description: &Description) -> Result<()> {
        description.check()?;
        let params = description.params.keys().filter(|name| !self.params.contains_key(*name));
        let new = params.chain(description.tags.keys().filter(|name| !self.tags.contains(*name))).count();
        if self.params.len() + self.tags.len() + new > MAX_NAMES {
            return Err(Error::invalid(format!("a run has at most {MAX_NAMES} parameters and tags")));
        }
        Ok(())
    }

    fn check_segments(&self, segments: &[Segment]) -> Result<()> {
        segments.iter().try_for_each(Segment::check)?;
        let new = segments.iter().filter(|segment| !self.metrics.contains_key(&segment.key)).count();
        if self.metrics.len() + new > MAX_METRIC_KEYS {
            return Err(Error::invalid(format!("a run has at most {MAX_METRIC_KEYS} metrics"))
                .hint("give each point a step, not a name of its own"));
        }
        Ok(())
    }
}
