//! How an execution went.

use graven_client::pipeline::{Execution, Status};
use graven_domain::job::Source;
use graven_domain::pipeline::{Confusion, Evaluation};
use graven_values::{Hash, RunId};
use serde::Serialize;

use super::plan::{self, Line};
use crate::text;

/// A wider matrix is of no use in a terminal.
const MAX_CLASSES_SHOWN: usize = 12;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    execution: Execution,
    /// As the user wrote them.
    steps: Vec<Step>,
    /// With those that graven adds.
    plan: Vec<Line>,
}

#[derive(Serialize)]
struct Step {
    name: String,
    status: String,
    run: Option<RunId>,
    command: Vec<String>,
    commit: Option<Hash>,
    source: Option<Source>,
}

impl Report {
    pub fn of(execution: Execution) -> Self {
        let steps = execution.steps.iter().map(|step| Step {
            name: step.name.clone(),
            status: plan::status(step),
            run: step.run.as_ref().map(|run| run.run),
            command: step.command.clone(),
            commit: step.commit,
            source: step.run.as_ref().and_then(|run| run.source.clone()),
        });
        Self { steps: steps.collect(), plan: plan::of_execution(&execution), execution }
    }

    pub fn row(&self) -> [String; 7] {
        let Execution { execution, pipeline, status, started, commit, model, reason, .. } = &self.execution;
        let (commit, model) =
            (text::or_blank(commit.map(|commit| commit.short())), text::or_blank(model.as_ref()));
        [
            execution.to_string(),
            pipeline.to_string(),
            status.to_string(),
            text::time(*started),
            commit,
            model,
            text::or_blank(reason.as_ref()),
        ]
    }

    pub fn text(&self) -> String {
        let evaluation = self.execution.evaluation.iter().flat_map(evaluation);
        let parts: Vec<_> =
            [plan::table(&self.plan)].into_iter().chain(evaluation).chain([self.ending()]).collect();
        parts.join("\n\n")
    }

    fn ending(&self) -> String {
        let Execution { execution, pipeline, commit, model, reason, .. } = &self.execution;
        let reason = text::or_blank(reason.as_ref());
        let registered = text::or_blank(model.as_ref().map(|model| format!(" Registered {model}.")));
        let data =
            text::or_blank(commit.map(|commit| format!(" The data is {pipeline}@{}.", commit.short())));
        text::printable(&match self.execution.status {
            Status::Running => format!("Execution {execution} is running."),
            Status::Merged | Status::Completed => format!("Execution {execution} passed.{registered}{data}"),
            Status::Discarded => {
                format!("Execution {execution} was discarded, with its data and model: {reason}.")
            }
            Status::Failed => format!("Execution {execution} failed: {reason}."),
        })
    }
}

fn evaluation(Evaluation { metrics, checks, confusion, .. }: &Evaluation) -> Vec<String> {
    let overall = metrics.iter().filter(|(key, _)| confusion.is_none() || !key.contains('.'));
    let scores = text::metrics(&overall.map(|(key, value)| (key.clone(), *value)).collect());
    let matrix = confusion.iter().filter(|found| found.classes.len() <= MAX_CLASSES_SHOWN).map(matrix);
    let gate = checks.iter().map(text::check).collect::<Vec<_>>().join("\n");
    let parts = [text::printable(&scores)].into_iter().chain(matrix).chain([text::printable(&gate)]);
    parts.filter(|part| !part.is_empty()).collect()
}

fn matrix(Confusion { classes, counts }: &Confusion) -> String {
    let header: Vec<_> =
        ["label \\ predicted"].into_iter().chain(classes.iter().map(String::as_str)).collect();
    let row = |(class, counts): (&String, &Vec<u64>)| -> Vec<_> {
        [class.clone()].into_iter().chain(counts.iter().map(u64::to_string)).collect()
    };
    text::table(&header, classes.iter().zip(counts).map(row))
}
