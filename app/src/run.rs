//! Runs: what they report, how they end, and what their end means for their study or execution.

use graven_domain::Position;
use graven_domain::metric::Segment;
use graven_domain::pack::Owner;
use graven_domain::run::{Outcome, Run, RunCommand, RunEvent, Subject};
use graven_domain::study::{Study, StudyCommand};
use graven_projections::run::{RunFilter, RunView};
use graven_projections::{Page, Slice};
use graven_store::Decision;
use graven_values::{Error, Result, RunId, Stored};

use crate::{Session, WriteOptions, pack, pipeline};

pub struct RunEnd {
    pub outcome: Outcome,
    /// The run's last reports.
    pub segments: Vec<Segment>,
    /// In packs that hold nothing else, which the run comes to own.
    pub files: Option<Stored>,
}

impl Session {
    pub fn run(&self, id: RunId) -> Result<RunView> {
        self.read(|db| db.run(id))?.ok_or_else(|| Error::not_found(format!("there is no run {id}")))
    }

    pub fn report_metrics(
        &self,
        id: RunId,
        attempt: u32,
        segments: Vec<Segment>,
        options: WriteOptions,
    ) -> Result<Position> {
        let report = RunCommand::Report { attempt, segments };
        Ok(self.append(&options, move |tx| tx.execute::<Run>(&id, report).map(drop))?.position)
    }

    pub fn runs(&self, filter: &RunFilter, slice: Slice) -> Result<Page<RunView>> {
        self.tidy()?;
        self.read(|db| db.runs(filter, slice))
    }

    pub fn finish_run(
        &self,
        id: RunId,
        attempt: u32,
        end: RunEnd,
        options: WriteOptions,
    ) -> Result<Position> {
        let RunEnd { outcome, segments, files } = end;
        if files.is_some()
            && let Some(first) = self.repeated(&options)?
        {
            return Ok(first.position);
        }
        let packs = self.uploaded(&files, &[])?;
        let added = packs.clone();
        let appended = self.append(&options, move |tx| {
            tx.execute::<Run>(&id, RunCommand::Report { attempt, segments })?;
            let outcome = judge(tx, id, outcome)?;
            pack::add(tx, &Owner::Run { run: id }, &added)?;
            conclude(tx, id, RunCommand::Finish { attempt, outcome, files })
        });
        Ok(self.abandon_if_failed(&packs, appended)?.position)
    }
}

fn judge(tx: &mut Decision, id: RunId, outcome: Outcome) -> Result<Outcome> {
    let run = tx.state::<Run>(&id)?.started()?;
    let Subject::Trial { study, .. } = run.subject.clone() else { return Ok(outcome) };
    let metrics = run.metrics.clone();
    Ok(tx.state::<Study>(&study)?.created()?.plan.judge(outcome, &metrics))
}

/// Runs a command that may end the run and, if it does, tells what the run is part of.
pub(crate) fn conclude(tx: &mut Decision, id: RunId, command: RunCommand) -> Result<()> {
    let Some(RunEvent::RunFinished { outcome, files, .. }) = tx.execute::<Run>(&id, command)?.pop() else {
        return Ok(());
    };
    let run = tx.state::<Run>(&id)?.started()?;
    let metrics = run.metrics.clone();
    match (run.subject.clone(), &outcome) {
        (Subject::Trial { study, number, .. }, _) => tx
            .execute::<Study>(&study, StudyCommand::FinishTrial { number, status: outcome.status(), metrics })
            .map(drop),
        (Subject::Step { execution, .. }, Outcome::Completed) => {
            pipeline::complete_step(tx, execution, metrics, files)
        }
        (Subject::Step { execution, name }, _) => {
            let reason = outcome.reason().unwrap_or("it was pruned");
            pipeline::fail(tx, execution, &format!("step {name:?} did not complete: {reason}"))
        }
    }
}

pub(crate) fn expire(tx: &mut Decision, id: RunId, attempt: u32, reason: &str) -> Result<()> {
    if tx.execute::<Run>(&id, RunCommand::Expire { attempt })?.is_empty() {
        return Ok(());
    }
    conclude(tx, id, RunCommand::End { outcome: Outcome::Failed { reason: reason.to_owned() } })
}

pub(crate) fn stop(tx: &mut Decision, id: RunId, reason: &str) -> Result<()> {
    conclude(tx, id, RunCommand::End { outcome: Outcome::Stopped { reason: reason.to_owned() } })
}

pub(crate) fn drop_files(tx: &mut Decision, id: RunId) -> Result<()> {
    match tx.execute::<Run>(&id, RunCommand::DropFiles)?.pop() {
        Some(RunEvent::RunFilesDropped { packs }) => pack::retire(tx, &packs),
        _ => Ok(()),
    }
}
