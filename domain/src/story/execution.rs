//! Executions: the one that made a model, and those that failed before it.

use graven_values::{ExecutionId, Result};

use super::{END, Kind, LISTED, Node, Teller, Topic, lacking};
use crate::pipeline::{Ending, Evaluation, ExecutionEvent, PipelinePlan};
use crate::{Event, Position, Record};

/// All of an execution's events.
pub(super) struct Course {
    pub start: Record,
    pub plan: PipelinePlan,
    pub events: Vec<(Record, ExecutionEvent)>,
}

impl Teller<'_> {
    /// An excerpt with a gap in the stream is refused, so no step or failure can be cut from its middle.
    pub(super) fn course(&mut self, id: ExecutionId) -> Result<Option<Course>> {
        let topic = Topic::Execution(id);
        let read = self.read(&topic, END, usize::MAX)?;
        if read.iter().zip(1..).any(|((record, _), version)| record.version != version) {
            return Err(lacking(&topic));
        }
        let mut events = read.into_iter().filter_map(|(record, event)| match event {
            Event::Execution(_, event) => Some((record, event)),
            _ => None,
        });
        let Some((start, ExecutionEvent::ExecutionStarted { plan, .. })) = events.next() else {
            return Ok(None);
        };
        Ok(Some(Course { start, plan, events: events.collect() }))
    }

    /// Adds to a model the execution that made it, after those that failed since the last pass.
    pub(super) fn under_execution(&mut self, model: Node, id: ExecutionId) -> Result<Node> {
        let whole = self.course(id)?.filter(|course| course.ending().is_some_and(is_kept));
        let Course { start, plan, events } = whole.ok_or_else(|| lacking(&Topic::Execution(id)))?;
        let (failed, was_cut) = self.failed_before(&plan, start.position)?;
        let mut node = started(Kind::Execution, id, &start, &plan);
        for (record, event) in events {
            let child = match event {
                ExecutionEvent::StepStarted { run, command, .. } => self.run(run)?.with("command", command),
                ExecutionEvent::StudyAttached { study } => self.study(&study, None)?,
                ExecutionEvent::InputTaken { intake, .. } => Node::new(Kind::Input, "", &record)
                    .with("files", intake.files)
                    .with("bytes", intake.bytes),
                ExecutionEvent::ExecutionResumed { .. } => Node::new(Kind::Resumed, "", &record),
                event => match verdict(&record, event) {
                    Some(verdict) => verdict,
                    None => continue,
                },
            };
            node.children.push(child);
        }
        Ok(model.omitting("failed_executions", was_cut).over(failed).over([node]))
    }

    /// Oldest first, and whether there may be more.
    fn failed_before(&mut self, plan: &PipelinePlan, mut before: Position) -> Result<(Vec<Node>, bool)> {
        let mut failed = vec![];
        for _ in 0..LISTED {
            let Some((start, Event::Execution(id, ExecutionEvent::ExecutionStarted { plan, .. }))) =
                self.last(&Topic::Pipeline(plan.name.clone()), before)?
            else {
                return Ok((failed, false));
            };
            let mut node = started(Kind::FailedExecution, id, &start, &plan);
            for (record, event) in self.read(&Topic::Ending(id), END, 2)? {
                match event {
                    Event::Execution(_, ExecutionEvent::ExecutionFinished { ending }) if is_kept(&ending) => {
                        return Ok((failed, false));
                    }
                    Event::Execution(_, event) => node.children.extend(verdict(&record, event)),
                    _ => {}
                }
            }
            // One that is still running has not failed.
            if !node.children.is_empty() {
                failed.insert(0, node);
            }
            before = start.position;
        }
        Ok((failed, true))
    }
}

impl Course {
    pub fn ending(&self) -> Option<&Ending> {
        match self.events.last()? {
            (_, ExecutionEvent::ExecutionFinished { ending }) => Some(ending),
            _ => None,
        }
    }
}

fn is_kept(ending: &Ending) -> bool {
    matches!(ending, Ending::Kept { .. })
}

pub(super) fn started(kind: Kind, id: ExecutionId, record: &Record, plan: &PipelinePlan) -> Node {
    Node::new(kind, id, record).with("pipeline", &plan.name).with("params", &plan.params)
}

pub(super) fn status(ending: &Ending) -> (&'static str, Option<&str>) {
    match ending {
        Ending::Kept { .. } => ("kept", None),
        Ending::Discarded { reason } => ("discarded", Some(reason)),
        Ending::Failed { reason } => ("failed", Some(reason)),
    }
}

fn verdict(record: &Record, event: ExecutionEvent) -> Option<Node> {
    match event {
        ExecutionEvent::EvaluationPassed { evaluation } if evaluation.checks.is_empty() => {
            Some(evaluated("with no gate", record, evaluation))
        }
        ExecutionEvent::EvaluationPassed { evaluation } => Some(evaluated("passed", record, evaluation)),
        ExecutionEvent::EvaluationFailed { evaluation } => Some(evaluated("failed", record, evaluation)),
        ExecutionEvent::ExecutionFinished { ending } => {
            let (status, reason) = status(&ending);
            Some(Node::new(Kind::Outcome, status, record).with("reason", reason))
        }
        _ => None,
    }
}

fn evaluated(result: &str, record: &Record, evaluation: Evaluation) -> Node {
    let gate = evaluation.checks.into_iter().map(|check| {
        Node::new(Kind::Gate, check.condition, record)
            .with("value", check.value)
            .with("bound", check.bound)
            .with("held", check.held)
    });
    Node::new(Kind::Evaluation, result, record)
        .with("tested", evaluation.model)
        .with("metrics", evaluation.metrics)
        .over(gate)
}
