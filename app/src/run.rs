//! Runs: what they report, how they end, and what their end means for their study or execution.

use graven_blocks::Reader;
use graven_domain::access::Role;
use graven_domain::erasure::{Erasable, Erasure};
use graven_domain::job::ProcessReport;
use graven_domain::metric::Segment;
use graven_domain::pack::Owner;
use graven_domain::run::{Attachment, Outcome, Run, RunCommand, RunEvent, RunStatus, Subject};
use graven_domain::study::{Study, StudyCommand};
use graven_domain::{Event, Position};
use graven_projections::run::{RunFilter, RunView};
use graven_projections::{Page, Slice};
use graven_store::{Appended, Decision};
use graven_values::{Error, Result, RunId, Stored, WorkerId};

use crate::session::answer;
use crate::study::{FUSE, verdict};
use crate::{Session, WriteOptions, Written, pack, pipeline};

/// A trial that has lost this many workers is presumably what kills them.
const MAX_ATTEMPTS: u32 = 10;
const MAX_TAIL_BYTES: usize = 256 << 10;

pub struct RunEnd {
    pub outcome: Outcome,
    /// The run's last reports.
    pub segments: Vec<Segment>,
    /// In packs that hold nothing else. A trial keeps them only if it enters the top N.
    pub files: Option<Stored>,
    pub process: Option<ProcessReport>,
}

pub(crate) fn tail_key(id: RunId) -> String {
    format!("output/{id}")
}

impl Session {
    pub fn run(&self, id: RunId) -> Result<RunView> {
        let missing =
            || Error::not_found(format!("there is no run {id}")).hint("`graven run list` shows them");
        self.read(|db| db.run(id))?.ok_or_else(missing)
    }

    pub fn runs(&self, filter: &RunFilter, slice: Slice) -> Result<Page<RunView>> {
        filter.study.iter().try_for_each(|study| self.study(study).map(drop))?;
        filter.space.iter().try_for_each(|space| self.space(space).map(drop))?;
        self.tidy()?;
        self.read(|db| db.runs(filter, slice))
    }

    /// All of it once the run has ended. Until then, or if its worker was lost, the end of it.
    pub fn output(&self, run: &RunView) -> Result<Vec<u8>> {
        self.check_not_erased(&Erasable::Output(run.id))?;
        let Some(stored) = run.process.as_ref().and_then(|process| process.output.as_ref()) else {
            self.require(Role::Read)?;
            return Ok(self.app.log.note(&tail_key(run.id))?.unwrap_or_default());
        };
        let reader = Reader::open(self, &stored.packs)?;
        reader.read(&reader.tree(stored.root)?, ProcessReport::OUTPUT)
    }

    /// Notes the end of a live run's output, and says whether the attempt still counts.
    pub fn check_in(&self, id: RunId, attempt: u32, tail: Option<&str>) -> Result<bool> {
        self.require(Role::Write)?;
        let run = self.run(id)?;
        let wanted = run.status == RunStatus::Running && run.attempt == attempt;
        let is_erased =
            || self.read_latest(|db| db.erasure(&Erasable::Output(id))).map(|found| found.is_some());
        if let Some(tail) = tail.filter(|_| wanted)
            && !is_erased()?
        {
            self.app.log.set_note(
                &tail_key(id),
                Some(&tail.as_bytes()[tail.len().saturating_sub(MAX_TAIL_BYTES)..]),
            )?;
            // An erasure may have come in between.
            if is_erased()? {
                self.app.log.set_note(&tail_key(id), None)?;
            }
        }
        Ok(wanted)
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

    /// None once its output has been erased.
    pub fn attachments(&self, id: RunId) -> Result<Vec<Attachment>> {
        self.read(
            |db| if db.erasure(&Erasable::Output(id))?.is_some() { Ok(vec![]) } else { db.attachments(id) },
        )
    }

    /// Its files must lie in packs that hold nothing else. Those that it replaces are deleted.
    pub fn attach(
        &self,
        id: RunId,
        (attempt, worker): (u32, WorkerId),
        attachment: Attachment,
        options: WriteOptions,
    ) -> Result<Position> {
        let packs = self.uploaded([&attachment.files], &[])?;
        let added = packs.clone();
        let appended = self.append(&options, move |tx| {
            if tx.state::<Erasure>(&Erasable::Output(id))?.done {
                return Err(Error::conflict(format!(
                    "the output of run {id} was erased, so it takes no more files"
                )));
            }
            crate::journal::revive(tx, id, attempt, worker)?;
            pack::add(tx, &Owner::Run { run: id }, &added)?;
            match tx.execute::<Run>(&id, RunCommand::Attach { attempt, attachment })?.pop() {
                Some(RunEvent::FilesAttached { displaced, .. }) => pack::retire(tx, &displaced),
                _ => Ok(()),
            }
        });
        Ok(self.abandon_if_failed(&packs, appended)?.position)
    }

    /// Whether the study's pruner would end this trial, for its reports after a position.
    pub fn should_prune(&self, id: RunId, after: Position) -> Result<bool> {
        match self.run(id)?.subject {
            // Whoever fuses the top N wants to see the result.
            Subject::Trial { study, sampler, .. } if sampler != FUSE => {
                self.read(|db| db.prunes(&study, id, after))
            }
            _ => Ok(false),
        }
    }

    /// Returns the outcome as it was recorded, which for a trial depends on what it reported.
    pub fn finish_run(
        &self,
        id: RunId,
        attempt: u32,
        end: RunEnd,
        options: WriteOptions,
    ) -> Result<Written<Outcome>> {
        // Files that were not kept are gone by now, and so could not be checked a second time.
        let repeated = if end.files.is_some() { self.repeated(&options)? } else { None };
        let appended = repeated.map_or_else(|| self.record_end(id, attempt, end, &options), Ok)?;
        answer(&appended, |event| match event {
            Event::Run(_, RunEvent::RunFinished { outcome, .. }) => Some(outcome),
            _ => None,
        })
    }

    fn record_end(&self, id: RunId, attempt: u32, end: RunEnd, options: &WriteOptions) -> Result<Appended> {
        let RunEnd { outcome, segments, files, mut process } = end;
        let output = process.as_ref().and_then(|process| process.output.as_ref());
        let (file_packs, output_packs) = (self.uploaded(&files, &[])?, self.uploaded(output, &[])?);
        let (all, stores_output) = ([&file_packs[..], &output_packs].concat(), output.is_some());
        let appended = self.append(options, move |tx| {
            tx.execute::<Run>(&id, RunCommand::Report { attempt, segments })?;
            let (outcome, keep) = match tx.state::<Run>(&id)?.started()?.subject.clone() {
                Subject::Trial { study, number, .. } => verdict::weigh(tx, &study, number, id, outcome)?,
                Subject::Step { .. } | Subject::Script { .. } => (outcome, true),
            };
            let owner = Owner::Run { run: id };
            if tx.state::<Erasure>(&Erasable::Output(id))?.done {
                process.iter_mut().for_each(|process| process.output = None);
                pack::abandon(tx, &output_packs)?;
            } else {
                pack::add(tx, &owner, &output_packs)?;
            }
            if keep { pack::add(tx, &owner, &file_packs) } else { pack::abandon(tx, &file_packs) }?;
            conclude(
                tx,
                id,
                RunCommand::Finish { attempt, outcome, files: files.filter(|_| keep), process, time: None },
            )
        });
        let appended = self.abandon_if_failed(&all, appended)?;
        if stores_output && self.app.log.note(&tail_key(id))?.is_some() {
            self.app.log.set_note(&tail_key(id), None)?;
        }
        Ok(appended)
    }
}

/// Runs a command that may end the run and, if it does, tells what the run is part of.
pub(crate) fn conclude(tx: &mut Decision, id: RunId, command: RunCommand) -> Result<()> {
    let Some(RunEvent::RunFinished { outcome, files, .. }) = tx.execute::<Run>(&id, command)?.pop() else {
        return Ok(());
    };
    let run = tx.state::<Run>(&id)?.started()?;
    match (run.subject.clone(), &outcome) {
        (Subject::Trial { study, number, .. }, _) => {
            verdict::record(tx, &study, number, id, outcome.status())
        }
        (Subject::Script { .. }, _) => Ok(()),
        (Subject::Step { execution, .. }, Outcome::Completed) => {
            let metrics = run.metrics.clone();
            pipeline::complete_step(tx, execution, metrics, files)
        }
        (Subject::Step { execution, name }, _) => {
            let reason = outcome.reason().unwrap_or("it was pruned");
            pipeline::fail(tx, execution, &format!("step {name:?} did not complete: {reason}"))
        }
    }
}

/// A trial waits for another worker, unless its study lived in the process that was lost.
pub(crate) fn expire(tx: &mut Decision, id: RunId, attempt: u32, reason: &str) -> Result<()> {
    if tx.execute::<Run>(&id, RunCommand::Expire { attempt, reason: reason.to_owned() })?.is_empty() {
        return Ok(());
    }
    if let Subject::Trial { study, number, .. } = tx.state::<Run>(&id)?.started()?.subject.clone()
        && attempt < MAX_ATTEMPTS
        && tx.state::<Study>(&study)?.progress()?.plan.execution.is_none()
    {
        return tx.execute::<Study>(&study, StudyCommand::Interrupt { number }).map(drop);
    }
    conclude(
        tx,
        id,
        RunCommand::End { outcome: Outcome::Failed { reason: format!("{reason} in attempt {attempt}") } },
    )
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
