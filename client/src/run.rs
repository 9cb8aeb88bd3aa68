//! Runs.

use graven_domain::metric::Segment;
use graven_domain::run::Outcome;
use graven_values::{Result, RunId, Stored};
use serde::Deserialize;
use serde_json::json;

use crate::{Client, wire};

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
}

impl From<Outcome> for RunEnd {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, segments: vec![], files: None }
    }
}

impl Client {
    pub fn finish_run(&self, Attempt { run, attempt }: Attempt, end: &RunEnd) -> Result<()> {
        let mutation = "mutation($run: String!, $attempt: Int!, $end: RunEnd!, $options: WriteOptions) {
            finishRun(run: $run, attempt: $attempt, end: $end, options: $options) { position } }";
        let (status, reason) = (wire::upper(end.outcome.status()), end.outcome.reason());
        let end = json!({"status": status, "reason": reason, "segments": end.segments, "files": end.files});
        self.tell(mutation, json!({"run": run, "attempt": attempt, "end": end}))
    }
}
