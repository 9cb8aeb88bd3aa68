//! Starts trials. The sampler follows its study's stream and works outside the log's lock.

use std::collections::HashMap;
use std::sync::Arc;

use graven_domain::access::Role;
use graven_domain::run::{Run, RunCommand, RunEvent, RunStatus, Subject};
use graven_domain::study::{Study, StudyCommand, StudyEvent, StudyPlan};
use graven_domain::{Decide, Event};
use graven_samplers::{Outcome, Suggestion, Tuner};
use graven_store::Log;
use graven_values::{Error, Name, Params, Real, Result, RunId, WorkerId};
use parking_lot::Mutex;

use crate::session::answer;
use crate::{Session, WriteOptions, Written};

const REMEMBERED_STUDIES: usize = 64;
const PAGE: usize = 4096;
/// The sampler's name on a trial whose parameters the caller chose.
const GIVEN: &str = "given";

pub struct Trial {
    pub run: RunId,
    pub number: u64,
    pub attempt: u32,
    pub params: Params,
}

/// A cache: any of it can be built again from the log.
#[derive(Default)]
pub(crate) struct Samplers(Mutex<HashMap<Name, Arc<Mutex<Follower>>>>);

#[derive(Default)]
struct Follower {
    version: u64,
    sampled: u64,
    study: Option<(StudyPlan, Tuner)>,
}

impl Samplers {
    fn of(&self, study: &Name) -> Arc<Mutex<Follower>> {
        let mut all = self.0.lock();
        if all.len() >= REMEMBERED_STUDIES && !all.contains_key(study) {
            all.retain(|_, follower| Arc::strong_count(follower) > 1);
        }
        all.entry(study.clone()).or_default().clone()
    }
}

pub(crate) fn tuner_for(plan: &StudyPlan) -> Result<Tuner> {
    let directions: Vec<_> = plan.objectives.iter().map(|objective| objective.direction).collect();
    Tuner::new(&plan.space, &directions, &plan.sampler, plan.seed)
}

impl Follower {
    fn catch_up(&mut self, log: &Log, name: &Name) -> Result<()> {
        loop {
            let records = log.read_stream(&Study::stream(name), self.version, PAGE)?;
            for record in &records {
                self.learn(record.decode()?)?;
                self.version = record.version;
            }
            if records.len() < PAGE {
                return Ok(());
            }
        }
    }

    fn learn(&mut self, event: StudyEvent) -> Result<()> {
        match (event, &mut self.study) {
            (StudyEvent::StudyCreated { plan }, study) => *study = Some((plan.clone(), tuner_for(&plan)?)),
            (StudyEvent::TrialSampled { params, .. }, Some((_, tuner))) => {
                tuner.begin(&params);
                self.sampled += 1;
            }
            (StudyEvent::TrialFinished { number, status, values, .. }, Some((_, tuner))) => {
                tuner.end(number as usize, outcome(status, &values));
            }
            _ => {}
        }
        Ok(())
    }
}

fn outcome(status: RunStatus, values: &[Real]) -> Outcome {
    match status {
        RunStatus::Completed => Outcome::Completed(values.iter().map(|value| value.0).collect()),
        RunStatus::Pruned => Outcome::Pruned(values.first().map(|value| value.0)),
        RunStatus::Stopped => Outcome::Pruned(None),
        _ => Outcome::Failed,
    }
}

impl Session {
    /// Starts a trial with the given parameters, or with the sampler's. None if the space is exhausted.
    pub fn start_trial(
        &self,
        name: Name,
        worker: WorkerId,
        given: Option<Params>,
        options: WriteOptions,
    ) -> Result<Written<Option<Trial>>> {
        self.require(Role::Write)?;
        self.app.tidy(Some(worker))?;
        let options = options.about(&name);
        let follower = self.app.samplers.of(&name);
        let mut follower = follower.lock();
        let appended = loop {
            follower.catch_up(&self.app.log, &name)?;
            let number = follower.sampled;
            let (plan, tuner) = follower
                .study
                .as_mut()
                .ok_or_else(|| Error::not_found(format!("there is no study \"{name}\"")))?;
            let point = match &given {
                Some(given) => {
                    Some(Suggestion { params: plan.space.conform(given)?, sampler: GIVEN.to_owned() })
                }
                None => tuner.suggest()?,
            };
            let (study, exhausted) = (name.clone(), point.is_none());
            let appended = self.append(&options, move |tx| {
                let Some(Suggestion { params, sampler }) = point else { return Ok(()) };
                let run = RunId::random();
                let sample =
                    StudyCommand::Sample { number, run, params: params.clone(), sampler: sampler.clone() };
                if tx.execute::<Study>(&study, sample)?.is_empty() {
                    return Ok(());
                }
                let subject = Subject::Trial { study, number, sampler };
                tx.create::<Run>(&run, RunCommand::Start { subject, params, worker }).map(drop)
            })?;
            match (appended.records.is_empty(), exhausted) {
                (false, _) => break appended,
                (true, true) => return Ok(Written { position: appended.position, value: None }),
                // Another process took this number.
                (true, false) => {}
            }
        };
        answer(&appended, |event| match event {
            Event::Run(run, RunEvent::RunStarted { subject: Subject::Trial { number, .. }, params, .. }) => {
                Some(Some(Trial { run, number, attempt: 1, params }))
            }
            _ => None,
        })
    }
}
