//! What is known about the process of a run: its code, how it ended and what it used.

use async_graphql::{InputObject, SimpleObject};
use graven_domain::job::{self, Exit, GpuUsage, ProcessReport, Usage};
use graven_values::{Error, Result};

use crate::graphql::files::Files;
use crate::graphql::scalar::Long;

#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "SourceInput")]
pub struct Source {
    tree: Files,
    /// The git commit, if the code was in a repository.
    commit: Option<String>,
    /// Whether the files differed from that commit.
    edited: bool,
}

impl From<&job::Source> for Source {
    fn from(source: &job::Source) -> Self {
        Self { tree: (&source.tree).into(), commit: source.commit.clone(), edited: source.edited }
    }
}

impl TryFrom<Source> for job::Source {
    type Error = Error;

    fn try_from(Source { tree, commit, edited }: Source) -> Result<Self> {
        Ok(Self { tree: tree.try_into()?, commit, edited })
    }
}

/// Use is that of the process and all of its children.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "ProcessInput")]
pub struct Process {
    /// Null if a signal ended it.
    exit_status: Option<i32>,
    signal: Option<i32>,
    seconds: f64,
    cpu_seconds: f64,
    peak_memory_bytes: Long,
    gpu_mean_percent: Option<f64>,
    gpu_peak_memory_bytes: Option<Long>,
    /// Holds the file output.txt, in packs that hold nothing else.
    output: Option<Files>,
}

impl From<&ProcessReport> for Process {
    fn from(ProcessReport { exit, usage, output }: &ProcessReport) -> Self {
        let (exit_status, signal) = match *exit {
            Exit::Status(status) => (Some(status), None),
            Exit::Signal(signal) => (None, Some(signal)),
        };
        Self {
            exit_status,
            signal,
            seconds: usage.seconds,
            cpu_seconds: usage.cpu_seconds,
            peak_memory_bytes: usage.peak_memory_bytes.into(),
            gpu_mean_percent: usage.gpu.map(|gpu| gpu.mean_percent),
            gpu_peak_memory_bytes: usage.gpu.map(|gpu| gpu.peak_memory_bytes.into()),
            output: output.as_ref().map(Files::from),
        }
    }
}

impl TryFrom<Process> for ProcessReport {
    type Error = Error;

    fn try_from(process: Process) -> Result<Self> {
        let exit = process.exit_status.map(Exit::Status).or(process.signal.map(Exit::Signal));
        let gpu_memory = process.gpu_peak_memory_bytes.map(Long::unsigned).transpose()?;
        let gpu = process
            .gpu_mean_percent
            .zip(gpu_memory)
            .map(|(mean_percent, peak_memory_bytes)| GpuUsage { mean_percent, peak_memory_bytes });
        let Process { seconds, cpu_seconds, .. } = process;
        Ok(Self {
            exit: exit.ok_or_else(|| Error::invalid("a process ends with an exitStatus or a signal"))?,
            usage: Usage {
                seconds,
                cpu_seconds,
                peak_memory_bytes: process.peak_memory_bytes.unsigned()?,
                gpu,
            },
            output: process.output.map(TryInto::try_into).transpose()?,
        })
    }
}
