//! A step that is a function of the process that runs the pipeline.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_domain::job::{Exit, Source};
use graven_domain::metric::Segment;
use graven_files::Step;
use graven_host::{Ended, OwnMeter, Unread, git_state};
use graven_values::{Code, Name, OrFail, Params, Result};
use serde::Serialize;

use super::command::OUTPUT;
use super::{Function, Runner};
use crate::reports::Reports;
use crate::scratch::Scratch;

/// Begins the `file` of an execution whose steps are functions. The script's path follows.
pub const SCRIPT: &str = "python:";

pub struct Functions<'a> {
    pub steps: &'a [Function],
    /// The folder whose git commit describes them.
    pub checkout: &'a Path,
    pub call: &'a (dyn Fn(Call) -> Result<Returned> + Sync),
}

#[derive(Serialize)]
pub struct Call {
    step: String,
    folders: BTreeMap<&'static str, PathBuf>,
    params: Params,
}

pub enum Returned {
    Metrics(Vec<(String, f64)>),
    /// The traceback may quote a row, so it is stored as the step's output, and only `kind` is logged.
    Raised {
        kind: String,
        traceback: String,
    },
}

impl Functions<'_> {
    /// A file for each step.
    pub(super) fn store(&self, client: &Client, pipeline: &Name) -> Result<Source> {
        let (scratch, mut paths) = (Scratch::new()?, vec![]);
        for step in self.steps {
            let path = PathBuf::from(format!("{}.py", step.name));
            fs::write(scratch.path().join(&path), &step.source)
                .or_fail(Code::Unavailable, "cannot write a step's source")?;
            paths.push(path);
        }
        let tree = client.store_paths(scratch.path(), &paths, &client.pipeline_packs(pipeline)?)?;
        let (commit, edited) = git_state(self.checkout);
        Ok(Source { tree, commit, edited })
    }
}

impl Runner<'_> {
    /// Ends as a process would, and says why it failed, if it did.
    pub(super) fn call(
        &self,
        functions: &Functions,
        step: &Step,
        reports: &mut Reports,
    ) -> Result<(Ended, Option<String>)> {
        let folders = self.folders.paths().into_iter().map(|(folder, path)| (folder.placeholder(), path));
        let folders = folders.chain([(OUTPUT, self.folders.scratch(OUTPUT))]).collect();
        let call = Call { step: step.name.clone(), folders, params: self.pipeline.file.params.clone() };
        self.driver.stop.check()?;
        let meter = OwnMeter::start();
        let (output, failure) = match (functions.call)(call)? {
            Returned::Metrics(metrics) => {
                reports.add(metrics.iter().map(|(key, value)| Segment::point(key, 0, *value)).collect());
                (vec![], None)
            }
            Returned::Raised { kind, traceback } => {
                (traceback.into_bytes(), Some(format!("it raised {kind}")))
            }
        };
        let (exit, usage) = (Exit::Status(failure.is_some().into()), meter.finish());
        Ok((
            Ended {
                exit,
                usage,
                output,
                timed_out: false,
                last_error_line: None,
                segments: vec![],
                unread: Unread::default(),
            },
            failure,
        ))
    }
}
