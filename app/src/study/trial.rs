//! Gives a worker its next trial: a lost one, a queued one, or the sampler's choice.

use graven_domain::Event;
use graven_domain::access::Role;
use graven_domain::job::{CANDIDATE, WarmStart};
use graven_domain::run::{Run, RunCommand, RunEvent, Script, Setup, Subject};
use graven_domain::study::{Due, OpenTrial, Progress, Queued, Study, StudyCommand, StudyEvent};
use graven_samplers::Suggestion;
use graven_store::{Appended, Decision};
use graven_values::{Error, Hash, Name, Params, Result, RunId, Value, WorkerId};

use super::StudyEdit;
use super::follower::Follower;
use crate::session::answer;
use crate::{Session, WriteOptions, Written};

/// Stands where a sampler's name would, on a trial whose parameters the caller chose.
const GIVEN: &str = "given";
const BLANK: &str = "script";

#[derive(Clone)]
pub struct TrialRequest {
    pub study: Name,
    pub worker: WorkerId,
    /// Use these parameters, and no sampler.
    pub given: Option<Params>,
    pub offer: Option<Offer>,
    pub queued_only: bool,
    /// The worker has no room for a trial now, and asks only whether the study is done.
    pub busy: bool,
    /// The root of the stored source that the worker will run.
    pub source: Option<Hash>,
    pub blank: Blank,
    pub script: Option<Script>,
    /// For a script's trial, in place of a job's.
    pub warm_start: Option<WarmStart>,
}

/// When a script takes a trial with no parameters, and chooses them as it goes.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Blank {
    #[default]
    Never,
    IfExhausted,
    Always,
}

/// A point from the user's own sampler, which had read the study's stream up to version `seen`.
#[derive(Clone)]
pub struct Offer {
    pub params: Params,
    pub seen: u64,
}

pub struct Trial {
    pub run: RunId,
    pub number: u64,
    pub attempt: u32,
    pub params: Params,
    pub warm_start: Option<String>,
    /// Whether its parameters were queued or tried before, and not just sampled.
    pub fixed: bool,
}

pub enum Next {
    Run(Trial),
    /// Ask again shortly.
    Wait,
    /// It is the turn of the user's own sampler: ask again with its offer.
    NeedsOffer,
    Done,
}

/// What a worker is to get, worked out from the study as its follower last saw it.
enum Claim {
    Retry { number: u64, trial: OpenTrial },
    Start(Queued),
    Finish { reason: String },
}

/// The facts that a claim rests on. If they differ under the lock, it is worked out again, so every
/// point takes all earlier ones into account.
#[derive(PartialEq)]
struct Footing {
    due: Due,
    sampled: u64,
    space: (Name, u32),
}

impl TrialRequest {
    fn footing(&self, study: &Progress, seconds: f64) -> Footing {
        let due = match study.due(self.queued_only, seconds) {
            due @ Due::Done { .. } => due,
            _ if self.busy => Due::Wait,
            Due::Retry { .. } | Due::Queued(_) if self.given.is_some() => Due::Sample,
            due => due,
        };
        Footing {
            due,
            sampled: study.sampled,
            space: (study.tuning.space.name.clone(), study.tuning.space.version),
        }
    }
}

impl Session {
    pub fn start_trial(&self, request: TrialRequest, options: WriteOptions) -> Result<Written<Next>> {
        self.require(Role::Write)?;
        self.app.tidy(Some(request.worker))?;
        let options = options.about(&request.study);
        let follower = self.app.followers.of(&request.study);
        let mut follower = follower.lock();
        loop {
            follower
                .catch_up(&|study, after, most| self.study_records(study, after, most), &request.study)?;
            let study = follower.study.progress()?;
            let seconds = follower.seconds();
            let footing = request.footing(study, seconds);
            if footing.due == Due::Sample && is_time_to_pick(study) {
                self.edit_study(
                    request.study.clone(),
                    StudyEdit { pick: true, ..StudyEdit::default() },
                    WriteOptions::default(),
                )?;
                continue;
            }
            let claim = match claim(&mut follower, &request, &footing.due)? {
                Ok(claim) => claim,
                // The study may look busy only because this very request went through before.
                Err(idle) => match self.repeated(&options)? {
                    Some(first) => return self.granted(&first),
                    None => return Ok(Written { position: self.seen()?, value: idle }),
                },
            };
            let request = request.clone();
            let appended = self.append(&options, move |tx| {
                let holds =
                    request.footing(tx.state::<Study>(&request.study)?.progress()?, seconds) == footing;
                if holds { claim.commit(tx, &request) } else { Ok(()) }
            })?;
            if !appended.records.is_empty() {
                return self.granted(&appended);
            }
        }
    }

    fn granted(&self, appended: &Appended) -> Result<Written<Next>> {
        let Written { position, value } = answer(appended, |event| match event {
            Event::Run(..) => Some(Some(event)),
            Event::Study(_, StudyEvent::StudyFinished { .. }) => Some(None),
            _ => None,
        })?;
        let (run, attempt, subject, params, setup) = match value {
            Some(Event::Run(run, RunEvent::RunStarted { subject, params, setup, .. })) => {
                (run, 1, subject, params, setup)
            }
            Some(Event::Run(run, RunEvent::RunRetried { attempt, setup, .. })) => {
                self.run(run).map(|view| (run, attempt, view.subject, view.params, setup))?
            }
            _ => return Ok(Written { position, value: Next::Done }),
        };
        let Subject::Trial { number, sampler, .. } = subject else {
            return Err(Error::conflict("the idempotency key was used for a step"));
        };
        Ok(Written {
            position,
            value: Next::Run(Trial {
                run,
                number,
                attempt,
                params,
                warm_start: setup.warm_start,
                fixed: attempt > 1 || !is_sampled(&sampler),
            }),
        })
    }
}

fn is_sampled(origin: &str) -> bool {
    origin == BLANK
        || origin.split('/').next().is_some_and(|name| graven_samplers::sampler_name(name).is_ok())
}

fn is_time_to_pick(study: &Progress) -> bool {
    let due = study.tuning.settings.pick_after.is_some_and(|trials| study.ended >= trials);
    due && study.standings.best().is_some() && study.tuning.space.space.get(CANDIDATE).is_some()
}

/// The error side is the answer for a worker that gets nothing, and for which nothing is written.
fn claim(follower: &mut Follower, request: &TrialRequest, due: &Due) -> Result<Result<Claim, Next>> {
    let run = follower.next_run();
    let study = follower.study.progress()?;
    let (finished, idle) = (study.finished.is_some(), study.open.is_empty());
    let is_unknown = request.script.is_some() && study.tuning.space.space.parameters().is_empty();

    let start = |params, origin| Ok(Claim::Start(Queued { run, params, origin, warm_start: None }));
    Ok(match (due.clone(), &request.given) {
        (Due::Wait, _) => Err(Next::Wait),
        (Due::Done { .. }, _) if finished => Err(Next::Done),
        (Due::Done { reason }, _) => Ok(Claim::Finish { reason }),
        (Due::Retry { number, trial }, _) => Ok(Claim::Retry { number, trial }),
        (Due::Queued(queued), _) => Ok(Claim::Start(queued)),
        (Due::Sample, Some(given)) => start(study.tuning.space.space.conform(given)?, GIVEN.to_owned()),
        (Due::Sample, None) if request.blank == Blank::Always || is_unknown => {
            start(Params::new(), BLANK.to_owned())
        }
        (Due::Sample, None) => {
            let offer = request.offer.as_ref().filter(|offer| offer.seen >= follower.moved);
            let blame = |error: Error| Error {
                message: format!("the sampler command's answer is refused: {error}"),
                ..error
            };
            match follower
                .suggest(offer.map(|offer| &offer.params))
                .map_err(|error| if offer.is_some() { blame(error) } else { error })?
            {
                graven_samplers::Next::Try(Suggestion { params, sampler }) => start(params, sampler),
                graven_samplers::Next::NeedsOffer => Err(Next::NeedsOffer),
                graven_samplers::Next::Exhausted if request.blank == Blank::IfExhausted => {
                    start(Params::new(), BLANK.to_owned())
                }
                graven_samplers::Next::Exhausted if idle => {
                    Ok(Claim::Finish { reason: "its space is exhausted".to_owned() })
                }
                graven_samplers::Next::Exhausted => Err(Next::Wait),
            }
        }
    })
}

impl Claim {
    fn commit(self, tx: &mut Decision, request: &TrialRequest) -> Result<()> {
        let (name, worker) = (&request.study, request.worker);
        match self {
            Self::Finish { reason } => tx.execute::<Study>(name, StudyCommand::Finish { reason }).map(drop),
            Self::Retry { number, trial: OpenTrial { run, candidate, queued, .. } } => {
                let setup =
                    setup(tx, request, queued.and_then(|queued| queued.warm_start), candidate.as_ref())?;
                tx.execute::<Run>(&run, RunCommand::Retry { worker, setup })?;
                tx.execute::<Study>(name, StudyCommand::Retry { number }).map(drop)
            }
            Self::Start(Queued { run, params, origin: sampler, warm_start }) => {
                let (setup, number) = (
                    setup(tx, request, warm_start, params.get(CANDIDATE))?,
                    tx.state::<Study>(name)?.progress()?.sampled,
                );
                tx.execute::<Study>(
                    name,
                    StudyCommand::Sample { run, params: params.clone(), sampler: sampler.clone() },
                )?;
                let subject = Subject::Trial { study: name.clone(), number, sampler };
                tx.create::<Run>(&run, RunCommand::Start { subject, params, worker, setup }).map(drop)
            }
        }
    }
}

fn setup(
    tx: &mut Decision,
    request: &TrialRequest,
    own_start: Option<String>,
    candidate: Option<&Value>,
) -> Result<Setup> {
    let study = tx.state::<Study>(&request.study)?.progress()?;
    let stored = |root| {
        study
            .sources
            .get(&root)
            .cloned()
            .ok_or_else(|| Error::not_found("the study has not stored that source"))
    };
    let source = request.source.map(stored).transpose()?;
    let of_job = study.tuning.settings.job.as_ref().and_then(|job| job.warm_start.as_ref());
    let from_best = request.warm_start.as_ref().or(of_job) == Some(&WarmStart::Best);
    let best = study
        .standings
        .best_model(candidate)
        .filter(|_| from_best)
        .map(|version| format!("{}@{version}", request.study));
    let warm_start =
        match (own_start.or(best).or_else(|| study.tuning.warm_start.clone()), &request.warm_start) {
            (None, Some(WarmStart::Model(wanted))) => Some(crate::model::pin(tx, wanted, &request.study)?),
            (chosen, _) => chosen,
        };
    Ok(Setup { source, warm_start, script: request.script.clone(), began: None })
}
