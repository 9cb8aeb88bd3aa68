//! Records the entries that scripts send in batches.

use std::sync::mpsc;

use graven_domain::job::{Exit, ProcessReport};
use graven_domain::run::{Description, Entry, Outcome, Run, RunCommand, Says, Setup, Subject};
use graven_domain::study::{Study, StudyCommand};
use graven_store::Decision;
use graven_values::{Error, Name, Result, RunId, WorkerId};

use crate::study::verdict;
use crate::{Session, WriteOptions, Written, run};

const MAX_ENTRIES: usize = 10_000;

pub struct Recorded {
    /// A refused entry leaves the others standing.
    pub refused: Vec<(RunId, Error)>,
    /// Whether a study may have had events that an entry's `follows` did not reckon with.
    pub disturbed: bool,
}

impl Session {
    pub fn record_runs(
        &self,
        worker: WorkerId,
        entries: Vec<Entry>,
        options: WriteOptions,
    ) -> Result<Written<Recorded>> {
        if entries.len() > MAX_ENTRIES {
            return Err(Error::invalid(format!("at most {MAX_ENTRIES} entries can be recorded at once")));
        }
        let (tell, told) = mpsc::channel();
        let appended = self.append(&options, move |tx| {
            let mut recorded = Recorded { refused: vec![], disturbed: false };
            for entry in entries {
                let (run, followed) = (entry.run, entry.follows.is_some());
                match record(tx, worker, entry) {
                    Ok(as_foreseen) => recorded.disturbed |= !as_foreseen,
                    Err(error) => {
                        recorded.disturbed |= followed;
                        recorded.refused.push((run, error));
                    }
                }
            }
            drop(tell.send(recorded));
            Ok(())
        })?;
        // A repeated batch is not decided again.
        let value = told.try_recv().unwrap_or(Recorded { refused: vec![], disturbed: true });
        Ok(Written { position: appended.position, value })
    }
}

fn record(
    tx: &mut Decision,
    worker: WorkerId,
    Entry { run: id, attempt, follows, says }: Entry,
) -> Result<bool> {
    let study = match &says {
        Says::Started { .. } => None,
        Says::Sampled { study, .. } => Some(study.clone()),
        _ => revive(tx, id, attempt, worker)?,
    };
    let as_foreseen = match follows.zip(study.as_ref()) {
        Some((version, study)) => tx.version::<Study>(study)? == version,
        None => true,
    };
    let setup = |script, time| Setup { script: Some(script), began: Some(time), ..Setup::default() };
    match says {
        Says::Started { name, params, script, time } => {
            let (subject, setup) = (Subject::Script { name }, setup(script, time));
            tx.execute::<Run>(&id, RunCommand::Start { subject, params, worker, setup })?;
        }
        Says::Sampled { study, params, sampler, script, time } => {
            let number = tx.state::<Study>(&study)?.progress()?.sampled;
            let subject = Subject::Trial { study: study.clone(), number, sampler: sampler.clone() };
            let start =
                RunCommand::Start { subject, params: params.clone(), worker, setup: setup(script, time) };
            tx.execute::<Run>(&id, start)?;
            tx.execute::<Study>(&study, StudyCommand::Sample { run: id, params, sampler })?;
        }
        Says::Described(description) => describe(tx, id, attempt, description)?,
        Says::Reported(segments) => drop(tx.execute::<Run>(&id, RunCommand::Report { attempt, segments })?),
        Says::Ended { outcome, usage, time } => {
            let outcome = match tx.state::<Run>(&id)?.started()?.subject.clone() {
                Subject::Trial { study, number, .. } => verdict::weigh(tx, &study, number, id, outcome)?.0,
                _ => outcome,
            };
            let exit = Exit::Status((outcome != Outcome::Completed).into());
            let process = usage.map(|usage| ProcessReport { exit, usage, output: None });
            run::conclude(
                tx,
                id,
                RunCommand::Finish { attempt, outcome, files: None, process, time: Some(time) },
            )?;
        }
    }
    Ok(as_foreseen)
}

/// Takes back an attempt that was given up for lost, if no other has begun. Returns a trial's study.
pub(crate) fn revive(tx: &mut Decision, id: RunId, attempt: u32, worker: WorkerId) -> Result<Option<Name>> {
    let revived = !tx.execute::<Run>(&id, RunCommand::Revive { attempt, worker })?.is_empty();
    let Subject::Trial { study, number, .. } = tx.state::<Run>(&id)?.started()?.subject.clone() else {
        return Ok(None);
    };
    if revived {
        tx.execute::<Study>(&study, StudyCommand::Retry { number })?;
    }
    Ok(Some(study))
}

fn describe(tx: &mut Decision, id: RunId, attempt: u32, description: Description) -> Result<()> {
    let revises = description.changes_params();
    tx.execute::<Run>(&id, RunCommand::Describe { attempt, description })?;
    let run = tx.state::<Run>(&id)?.started()?;
    if let (Subject::Trial { study, number, .. }, true) = (run.subject.clone(), revises) {
        let params = run.params.clone();
        tx.execute::<Study>(&study, StudyCommand::Revise { number, params })?;
    }
    Ok(())
}
