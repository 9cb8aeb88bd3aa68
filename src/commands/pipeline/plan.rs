//! A pipeline's steps in order, with those that graven adds to version the data.

use graven_client::pipeline::{Execution, Status, Step};
use graven_domain::gate::Condition;
use graven_domain::pipeline::{Keeps, PipelinePlan};
use graven_domain::run::RunStatus;
use graven_files::{PipelineFile, Work};
use graven_values::{Hash, Name, Params};
use serde::Serialize;

use crate::text;

const PENDING: &str = "pending";

#[derive(Serialize)]
pub struct Line {
    name: String,
    /// By graven.
    added: bool,
    status: String,
    detail: String,
}

#[derive(Serialize)]
pub struct Plan {
    pipeline: Name,
    params: Params,
    pub plan: Vec<Line>,
}

impl Plan {
    pub fn of_file(plan: &PipelinePlan, file: &PipelineFile) -> Self {
        let steps = file.steps.iter().map(|step| {
            let work = match &step.work {
                Work::Command(command) => command.join(" "),
                Work::Study(study) => format!("study {}", study.name),
            };
            (
                written(&step.name, "", work, step.require.as_deref()),
                added("commit", "", "if the data changed"),
            )
        });
        let branch = added("branch", "", format!("from {}@main, with the new input", plan.name));
        let lines = weave(plan.keeps, branch, steps, added("merge or discard", "", "as the gate decides"));
        Self { pipeline: plan.name.clone(), params: plan.params.clone(), plan: lines }
    }
}

pub fn status(step: &Step) -> String {
    step.run.as_ref().map_or_else(|| PENDING.to_owned(), |run| run.status.to_string())
}

pub fn of_execution(execution: &Execution) -> Vec<Line> {
    let short = |commit: Option<Hash>| text::or_blank(commit.map(|commit| commit.short()));
    let steps = execution.steps.iter().map(|step| {
        let made = match step.commit {
            Some(_) => "completed",
            None if step.run.as_ref().is_some_and(|run| run.status == RunStatus::Completed) => "unchanged",
            None => PENDING,
        };
        let line = written(&step.name, &status(step), step.command.join(" "), step.require.as_deref());
        (line, added("commit", made, short(step.commit)))
    });
    let from = execution.base.map_or_else(|| "an empty dataset".to_owned(), |base| base.short());
    let taken =
        execution.intake.as_ref().map(|intake| format!(", with {} of new input", text::files(intake.files)));
    let branch = added("branch", "completed", format!("from {from}{}", text::or_blank(taken)));
    let end = match execution.status {
        Status::Merged => added("merge", "completed", short(execution.commit)),
        Status::Discarded => added("discard", "completed", ""),
        _ => added("merge or discard", PENDING, ""),
    };
    weave(execution.keeps, branch, steps, end)
}

fn weave(keeps: Keeps, branch: Line, steps: impl Iterator<Item = (Line, Line)>, end: Line) -> Vec<Line> {
    let all = [branch].into_iter().chain(steps.flat_map(<[Line; 2]>::from)).chain([end]);
    all.filter(|line| !line.added || keeps != Keeps::Nothing).collect()
}

fn written(name: &str, status: &str, work: String, gate: Option<&[Condition]>) -> Line {
    let gate = gate.filter(|gate| !gate.is_empty()).map(|gate| format!("require {}", text::list(gate)));
    let detail =
        [work].into_iter().filter(|work| !work.is_empty()).chain(gate).collect::<Vec<_>>().join("; ");
    Line { added: false, ..added(name, status, detail) }
}

fn added(name: &str, status: &str, detail: impl Into<String>) -> Line {
    Line { name: name.to_owned(), added: true, status: status.to_owned(), detail: detail.into() }
}

pub fn table(lines: &[Line]) -> String {
    let row = |line: &Line| {
        let name = if line.added { format!("+ {}", line.name) } else { line.name.clone() };
        [name, line.status.clone(), line.detail.clone()]
    };
    text::table(&["step", "status", "what"], lines.iter().map(row))
}
