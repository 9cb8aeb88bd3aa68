//! Runs.

use graven_domain::job::{Exit, ProcessReport, Source};
use graven_domain::metric::{Metrics, Segment};
use graven_domain::run::{Outcome, RunStatus, Script, Tags};
use graven_values::{Name, Params, Result, RunId, Stored};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::Argument;
use crate::wire::{FILES, PAGE_INFO};
use crate::{Client, Search, wire};

/// One go at a run, which is what a worker holds.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Attempt {
    pub run: RunId,
    pub attempt: u32,
}

pub struct RunEnd {
    pub outcome: Outcome,
    pub segments: Vec<Segment>,
    pub files: Option<Stored>,
    pub process: Option<ProcessReport>,
}

/// A run's end as it was recorded.
#[derive(Deserialize)]
pub struct Finished {
    #[serde(deserialize_with = "wire::lower")]
    pub status: RunStatus,
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub run: RunId,
    pub name: Option<Name>,
    #[serde(deserialize_with = "wire::key")]
    pub study: Option<Name>,
    pub number: Option<u64>,
    pub step: Option<String>,
    pub sampler: Option<String>,
    #[serde(deserialize_with = "wire::lower")]
    pub status: RunStatus,
    pub reason: Option<String>,
    pub attempt: u32,
    pub params: Params,
    pub metrics: Metrics,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    #[serde(deserialize_with = "wire::key")]
    pub model: Option<String>,
    pub warm_start: Option<String>,
    pub source: Option<Source>,
    pub script: Option<Script>,
    pub tags: Tags,
    pub process: Option<Process>,
}

#[derive(Serialize, Deserialize)]
pub struct Process {
    pub exit_status: Option<i32>,
    pub signal: Option<i32>,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_memory_bytes: u64,
    pub gpu_mean_percent: Option<f64>,
    pub gpu_peak_memory_bytes: Option<u64>,
}

#[derive(Default)]
pub struct RunFilter {
    pub study: Option<Name>,
    pub space: Option<Name>,
    pub name: Option<Name>,
    pub status: Option<RunStatus>,
}

impl From<Outcome> for RunEnd {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, segments: vec![], files: None, process: None }
    }
}

impl Attempt {
    pub(crate) fn arguments(self, more: Argument) -> [Argument; 3] {
        [("run", "String!", json!(self.run)), ("attempt", "Int!", json!(self.attempt)), more]
    }
}

fn fields() -> String {
    format!(
        "{{ run: key name tags script {{ path commit edited }} study {{ key: name }} number step sampler status reason attempt params metrics started ended
            model {{ key }} warm_start: warmStart source {{ tree {FILES} commit edited }}
            process {{ exit_status: exitStatus signal seconds cpu_seconds: cpuSeconds peak_memory_bytes: peakMemoryBytes
                gpu_mean_percent: gpuMeanPercent gpu_peak_memory_bytes: gpuPeakMemoryBytes }} }}"
    )
}

fn process_input(ProcessReport { exit, usage, output }: &ProcessReport) -> Value {
    let mut input = json!({
        "seconds": usage.seconds, "cpuSeconds": usage.cpu_seconds, "peakMemoryBytes": usage.peak_memory_bytes,
        "gpuMeanPercent": usage.gpu.map(|gpu| gpu.mean_percent),
        "gpuPeakMemoryBytes": usage.gpu.map(|gpu| gpu.peak_memory_bytes), "output": output,
    });
    match *exit {
        Exit::Status(status) => input["exitStatus"] = status.into(),
        Exit::Signal(signal) => input["signal"] = signal.into(),
    }
    input
}

impl Client {
    pub fn run(&self, id: RunId) -> Result<Run> {
        self.ask(
            &format!("query($key: String!) {{ run(key: $key) {} }}", fields()),
            json!({"key": id}),
            "/run",
        )
    }

    pub fn output(&self, id: RunId) -> Result<String> {
        self.ask("query($key: String!) { run(key: $key) { output } }", json!({"key": id}), "/run/output")
    }

    /// Every point of one metric.
    pub fn series(&self, id: RunId, key: &str) -> Result<Segment> {
        let query = "query($run: String!, $key: String!) { run(key: $run) { series(key: $key) { key steps values } } }";
        self.ask(query, json!({"run": id, "key": key}), "/run/series")
    }

    pub fn runs(&self, filter: &RunFilter, search: &Search) -> Result<Vec<Run>> {
        let query = format!(
            "query($filter: RunFilter, $search: Search, $reverse: Boolean!, $first: Int, $after: String) {{
                runs(filter: $filter, search: $search, reverse: $reverse, first: $first, after: $after) {{ {PAGE_INFO} nodes {} }} }}",
            fields()
        );
        let filter = json!({"study": filter.study, "space": filter.space, "name": filter.name, "status": filter.status.map(wire::upper)});
        self.search(&query, filter, search, "/runs")
    }

    /// With `ask_pruner`, returns whether the trial is to be pruned.
    pub fn report_metrics(&self, attempt: Attempt, segments: &[Segment], ask_pruner: bool) -> Result<bool> {
        let arguments = attempt.arguments(("segments", "[SegmentInput!]!", json!(segments)));
        let prune: Option<bool> = self.write(
            "reportMetrics",
            arguments,
            if ask_pruner { "{ prune }" } else { "{ position }" },
            "/prune",
        )?;
        Ok(prune == Some(true))
    }

    /// Whether the attempt still counts. `output` is the end of what it has printed, if that changed.
    pub fn check_in(&self, Attempt { run, attempt }: Attempt, output: Option<&str>) -> Result<bool> {
        let mutation = "mutation($run: String!, $attempt: Int!, $output: String) { checkIn(run: $run, attempt: $attempt, output: $output) }";
        self.ask(mutation, json!({"run": run, "attempt": attempt, "output": output}), "/checkIn")
    }

    pub fn finish_run(&self, attempt: Attempt, end: &RunEnd) -> Result<Finished> {
        let (status, reason, process) = (
            wire::upper(end.outcome.status()),
            end.outcome.reason(),
            end.process.as_ref().map(process_input),
        );
        let end = json!({"status": status, "reason": reason, "segments": end.segments, "files": end.files, "process": process});
        self.write("finishRun", attempt.arguments(("end", "RunEnd!", end)), "{ status reason }", "")
    }
}
