//! A run: the one unit of work, be it a trial or a pipeline's step. Each attempt has a number,
//! which fences off a worker that was given up for lost.

use graven_values::{Code, Error, ExecutionId, Name, PackId, Params, Result, RunId, Stored, WorkerId};
use serde::{Deserialize, Serialize};

use crate::job::{ProcessReport, Source};
use crate::metric::{Metrics, Segment};

const MAX_METRIC_KEYS: usize = 10_000;

/// What a run is part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Trial { study: Name, number: u64, sampler: String },
    Step { execution: ExecutionId, name: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    /// Ended early, because it could not have ranked.
    Pruned,
    Failed {
        reason: String,
    },
    /// Ended from outside, so it says nothing about its parameters.
    Stopped {
        reason: String,
    },
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunStatus {
    Running,
    /// Its worker was lost, and it waits for another.
    Waiting,
    Completed,
    Pruned,
    Failed,
    Stopped,
}

impl Outcome {
    pub fn status(&self) -> RunStatus {
        match self {
            Self::Completed => RunStatus::Completed,
            Self::Pruned => RunStatus::Pruned,
            Self::Failed { .. } => RunStatus::Failed,
            Self::Stopped { .. } => RunStatus::Stopped,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Failed { reason } | Self::Stopped { reason } => Some(reason),
            Self::Completed | Self::Pruned => None,
        }
    }
}

/// What an attempt begins with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The model that it goes on from, as NAME@VERSION.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warm_start: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Run(Option<Started>);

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
}

pub enum RunCommand {
    Start {
        subject: Subject,
        params: Params,
        worker: WorkerId,
        setup: Setup,
    },
    Report {
        attempt: u32,
        segments: Vec<Segment>,
    },
    Finish {
        attempt: u32,
        outcome: Outcome,
        files: Option<Stored>,
        process: Option<ProcessReport>,
    },
    /// Does nothing if that attempt has ended meanwhile.
    Expire {
        attempt: u32,
        reason: String,
    },
    Retry {
        worker: WorkerId,
        setup: Setup,
    },
    /// Ends the run from outside, whether it runs or waits. Does nothing if it has ended.
    End {
        outcome: Outcome,
    },
    DropFiles,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum RunEvent {
    RunStarted {
        subject: Subject,
        params: Params,
        worker: WorkerId,
        setup: Setup,
    },
    MetricReported {
        attempt: u32,
        segments: Vec<Segment>,
    },
    AttemptLost {
        attempt: u32,
        reason: String,
    },
    RunRetried {
        attempt: u32,
        worker: WorkerId,
        setup: Setup,
    },
    /// `files` is the model that the run left, in packs that the run owns.
    RunFinished {
        attempt: u32,
        outcome: Outcome,
        files: Option<Stored>,
        process: Option<ProcessReport>,
    },
    RunFilesDropped {
        packs: Vec<PackId>,
    },
}

crate::aggregate!(Run, stream: "run" / RunId, command: RunCommand, event: RunEvent);

impl Run {
    pub fn started(&self) -> Result<&Started> {
        self.0.as_ref().ok_or_else(|| Error::not_found("there is no such run"))
    }

    fn decide(&self, command: RunCommand) -> Result<Vec<RunEvent>> {
        match (&self.0, command) {
            (None, RunCommand::Start { subject, params, worker, setup }) => {
                Ok(vec![RunEvent::RunStarted { subject, params, worker, setup }])
            }
            (_, command) => Ok(self.started()?.decide(command)?.into_iter().collect()),
        }
    }

    fn evolve(&mut self, event: RunEvent) {
        match (&mut self.0, event) {
            (state, RunEvent::RunStarted { subject, params, setup, .. }) => {
                let status = RunStatus::Running;
                *state = Some(Started {
                    subject,
                    params,
                    setup,
                    status,
                    attempt: 1,
                    metrics: Metrics::new(),
                    files: None,
                });
            }
            (None, _) => {}
            (Some(run), RunEvent::MetricReported { segments, .. }) => {
                let lasts = segments.into_iter().filter_map(|mut one| Some((one.key, one.values.pop()?)));
                run.metrics.extend(lasts);
            }
            (Some(run), RunEvent::AttemptLost { .. }) => run.status = RunStatus::Waiting,
            (Some(run), RunEvent::RunRetried { attempt, setup, .. }) => {
                (run.status, run.attempt, run.setup) = (RunStatus::Running, attempt, setup);
                run.metrics.clear();
            }
            (Some(run), RunEvent::RunFinished { outcome, files, .. }) => {
                (run.status, run.files) = (outcome.status(), files);
            }
            (Some(run), RunEvent::RunFilesDropped { .. }) => run.files = None,
        }
    }
}

impl Started {
    fn decide(&self, command: RunCommand) -> Result<Option<RunEvent>> {
        Ok(match command {
            RunCommand::Start { .. } => return Err(Error::conflict("the run has started already")),
            RunCommand::Report { attempt, segments } => {
                self.fence(attempt)?;
                self.check_segments(&segments)?;
                (!segments.is_empty()).then_some(RunEvent::MetricReported { attempt, segments })
            }
            RunCommand::Finish { attempt, outcome, files, process } => {
                self.fence(attempt)?;
                Some(RunEvent::RunFinished { attempt, outcome, files, process })
            }
            RunCommand::Expire { attempt, reason } => {
                self.fence(attempt).ok().map(|()| RunEvent::AttemptLost { attempt, reason })
            }
            RunCommand::Retry { worker, setup } if self.status == RunStatus::Waiting => {
                Some(RunEvent::RunRetried { attempt: self.attempt + 1, worker, setup })
            }
            RunCommand::Retry { .. } => return Err(Error::conflict("the run is not waiting for a worker")),
            RunCommand::End { outcome } => {
                matches!(self.status, RunStatus::Running | RunStatus::Waiting).then_some(
                    RunEvent::RunFinished { attempt: self.attempt, outcome, files: None, process: None },
                )
            }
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
