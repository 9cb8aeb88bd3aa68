//! How a study's trials are run, and what is known afterwards about a run's process.

use std::collections::BTreeMap;

pub use graven_values::CANDIDATE;
use graven_values::Stored;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub commands: Commands,
    pub code: Code,
    /// Trials at once, in each process that works on the study.
    pub concurrency: u32,
    pub resources: Resources,
    pub warm_start: Option<WarmStart>,
    /// The command of a user's own sampler.
    pub sampler: Option<Vec<String>>,
}

/// Argument lists, in which `{NAME}` stands for a parameter's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Commands {
    One(Vec<String>),
    ByCandidate(BTreeMap<String, Vec<String>>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Code {
    /// An absolute path.
    Folder { path: String },
    /// With no reference, the default branch.
    Git { url: String, reference: Option<String> },
}

/// For each trial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    pub cpus: Option<u32>,
    /// With none given, a trial sees the GPUs that graven sees. With 0, it sees none.
    pub gpus: Option<u32>,
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarmStart {
    /// The study's best model so far.
    Best,
    /// `NAME`, `NAME@VERSION` or `NAME@ALIAS`.
    Model(String),
}

/// The code that ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub tree: Stored,
    /// The git commit, if the code was in a repository.
    pub commit: Option<String>,
    /// Whether the files differed from that commit.
    pub edited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Status(i32),
    Signal(i32),
}

/// What a process and all of its children used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_memory_bytes: u64,
    pub gpu: Option<GpuUsage>,
}

/// Of the GPUs that the trial was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuUsage {
    pub mean_percent: f64,
    pub peak_memory_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessReport {
    pub exit: Exit,
    pub usage: Usage,
    /// Holds one file, [`ProcessReport::OUTPUT`], unless the process printed nothing.
    pub output: Option<Stored>,
}

impl ProcessReport {
    pub const OUTPUT: &str = "output.txt";
}
