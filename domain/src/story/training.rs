//! Studies and runs.

use graven_values::{Name, Result, RunId};

use super::{END, Kind, LISTED, Node, Teller, Topic, lacking};
use crate::run::{Outcome, RunEvent, Setup, Subject};
use crate::study::{StudyEvent, StudyPlan, Tuning};
use crate::{Event, Position, Record};

const FAILED_TRIALS: usize = 20;
const EVENTS_OF_A_RUN: usize = 10_000;

impl Teller<'_> {
    /// A study as it stood when `trial` began. With none, its best trial is told.
    pub(super) fn study(&mut self, name: &Name, trial: Option<RunId>) -> Result<Node> {
        let (record, plan, tuning) = self.creation(name)?;
        let trial = match trial {
            Some(id) => Some(self.trial(Kind::Trial, id)?),
            None => self.records.best_trial(name)?.map(|id| self.trial(Kind::BestTrial, id)).transpose()?,
        };
        let mut node = Node::new(Kind::Study, name, &record);
        let began = trial.as_ref().map_or(END, |trial| trial.position);
        node.children.push(self.space(name, began, (&record, &tuning))?);
        if !self.is_new(&Topic::Study(name.clone())) {
            return Ok(node.over(trial));
        }
        if let Some(data) = &plan.validation {
            node.children.push(self.history(Kind::Validation, &data.version.dataset, data.version.commit)?);
        }
        let failed = self.failed_trials(name, began)?;
        let objectives = plan.objectives.iter().map(|one| (&one.metric, one.direction));
        Ok(node
            .with("objectives", objectives.collect::<std::collections::BTreeMap<_, _>>())
            .with("prior", plan.prior.as_ref().map(|prior| &prior.study))
            .with("retrains", &plan.retrains)
            .omitting("failed_trials", failed.len() == FAILED_TRIALS)
            .over(failed)
            .over(trial))
    }

    pub(super) fn creation(&mut self, name: &Name) -> Result<(Record, Box<StudyPlan>, Box<Tuning>)> {
        let topic = Topic::Study(name.clone());
        match self.last(&topic, END)? {
            Some((record, Event::Study(_, StudyEvent::StudyCreated { plan, tuning }))) => {
                Ok((record, plan, tuning))
            }
            _ => Err(lacking(&topic)),
        }
    }

    /// The space and the command as the study's last edit before a position left them.
    fn space(&mut self, study: &Name, before: Position, created: (&Record, &Tuning)) -> Result<Node> {
        let edit = self.last(&Topic::Edits(study.clone()), before)?;
        let (record, tuning) = match &edit {
            Some((record, Event::Study(_, StudyEvent::StudyEdited { tuning, .. }))) => (record, &**tuning),
            _ => created,
        };
        let space = &tuning.space;
        let defined = self.last(&Topic::Space(space.name.clone(), space.version), END)?;
        let record = defined.as_ref().map_or(record, |(record, _)| record);
        Ok(Node::new(Kind::Space, format!("{}@{}", space.name, space.version), record)
            .with("parameters", &space.space)
            .with("command", tuning.settings.job.as_ref().map(|job| &job.commands)))
    }

    fn failed_trials(&mut self, study: &Name, before: Position) -> Result<Vec<Node>> {
        let mut failed = vec![];
        for (_, event) in self.read(&Topic::Failures(study.clone()), before, FAILED_TRIALS)? {
            if let Event::Study(_, StudyEvent::TrialFinished { run, .. }) = event {
                failed.push(self.trial(Kind::FailedTrial, run)?);
            }
        }
        Ok(failed)
    }

    fn trial(&mut self, kind: Kind, id: RunId) -> Result<Node> {
        Ok(Node { kind, ..self.run(id)? })
    }

    /// A trial, a step or a script: its parameters and code, the attempts that were lost, and how it ended.
    pub(super) fn run(&mut self, id: RunId) -> Result<Node> {
        let topic = Topic::Run(id);
        let mut ends = self.read(&topic, END, EVENTS_OF_A_RUN)?.into_iter();
        let Some((record, Event::Run(_, RunEvent::RunStarted { subject, mut params, setup, .. }))) =
            ends.next()
        else {
            return Err(lacking(&topic));
        };
        let end = ends.last();
        for (_, event) in self.read(&Topic::Revisions(id), END, EVENTS_OF_A_RUN)? {
            if let Event::Run(_, RunEvent::RunDescribed { description, .. }) = event {
                description.apply(&mut params);
            }
        }
        let completed = matches!(
            end,
            Some((_, Event::Run(_, RunEvent::RunFinished { outcome: Outcome::Completed, .. })))
        );
        let node = match subject {
            Subject::Trial { number, sampler, .. } => {
                Node::new(Kind::Trial, number, &record).with("sampler", sampler)
            }
            Subject::Script { name } => Node::new(Kind::Run, name, &record),
            Subject::Step { name, .. } => {
                Node::new(if completed { Kind::Step } else { Kind::FailedStep }, name, &record)
            }
        };
        let attempts = self.read(&Topic::Attempts(id), END, LISTED)?;
        Ok(set_up(node.with("run", id).with("params", params), &record, setup)
            .omitting("attempts", attempts.len() == LISTED)
            .over(attempts.into_iter().chain(end).filter_map(happening)))
    }
}

fn set_up(node: Node, record: &Record, setup: Setup) -> Node {
    let code = setup.source.map(|source| {
        Node::new(Kind::Code, source.tree.root, record)
            .with("git_commit", source.commit)
            .with("edited", source.edited.then_some(true))
    });
    let script = setup.script.map(|script| {
        Node::new(Kind::Script, script.path, record)
            .with("git_commit", script.commit)
            .with("edited", script.edited.then_some(true))
    });
    node.with("began_from", setup.warm_start).over(code).over(script)
}

fn happening((record, event): (Record, Event)) -> Option<Node> {
    let Event::Run(_, event) = event else { return None };
    Some(match event {
        RunEvent::AttemptLost { attempt, reason } => {
            Node::new(Kind::LostAttempt, attempt, &record).with("reason", reason)
        }
        RunEvent::AttemptRevived { attempt, .. } => Node::new(Kind::Resumed, attempt, &record),
        RunEvent::RunRetried { attempt, setup, .. } => {
            set_up(Node::new(Kind::Retry, attempt, &record), &record, setup)
        }
        RunEvent::RunFinished { outcome, files, .. } => Node::new(Kind::Outcome, outcome.status(), &record)
            .with("reason", outcome.reason())
            .with("left", files.map(|files| files.root)),
        _ => return None,
    })
}
