//! A run: the one unit of work, be it a trial, a pipeline's step or a script. Each attempt has a number,
//! which fences off a worker that was given up for lost.

mod description;
mod entry;
mod started;

use graven_values::{Error, ExecutionId, Name, PackId, Params, Result, RunId, Stored, WorkerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::description::{Attachment, Description, Tags};
pub use self::entry::{Entry, Says};
pub use self::started::Started;
use crate::job::{ProcessReport, Source};
use crate::metric::Segment;

/// What a run is part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Trial { study: Name, number: u64, sampler: String },
    Step { execution: ExecutionId, name: String },
    Script { name: Name },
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
    /// By the worker's clock, where the log hears of it later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began: Option<Timestamp>,
}

/// The program that a run is part of, where graven did not start it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub path: String,
    /// The git commit, if it is in a repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether tracked files differed from that commit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub edited: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Run(Option<Started>);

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
        time: Option<Timestamp>,
    },
    Describe {
        attempt: u32,
        description: Description,
    },
    Attach {
        attempt: u32,
        attachment: Attachment,
    },
    /// Takes back an attempt that was given up for lost. Does nothing unless that is the last that happened.
    Revive {
        attempt: u32,
        worker: WorkerId,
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
        /// By the worker's clock, where the log hears of it later.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time: Option<Timestamp>,
    },
    RunDescribed {
        attempt: u32,
        description: Description,
    },
    /// `displaced` are the packs of the attachments that it replaces.
    FilesAttached {
        attempt: u32,
        attachment: Attachment,
        displaced: Vec<PackId>,
    },
    AttemptRevived {
        attempt: u32,
        worker: WorkerId,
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
                *state = Some(Started::new(subject, params, setup))
            }
            (Some(run), event) => run.evolve(event),
            (None, _) => {}
        }
    }
}
