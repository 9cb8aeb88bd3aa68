//! A script's work on one study.
//!
//! Each trial is normally asked of the log, so that it takes every other worker's into account. While
//! trials are shorter than that takes, and no one else writes to the study, the same sampler runs here
//! and ahead of the log, and the journal carries its trials after it.

use std::sync::Arc;
use std::time::Duration;

use graven_app::Follower;
use graven_client::Client;
use graven_client::Lock;
use graven_client::run::Attempt;
use graven_client::study::StudyEdit;
use graven_client::trial::{Blank, Next, TrialRequest};
use graven_domain::job::WarmStart;
use graven_domain::metric::{Metrics, Objective};
use graven_domain::run::{Entry, Outcome, Says, Script};
use graven_domain::study::{Due, StudyEvent, judge, values};
use graven_samplers::Suggestion;
use graven_values::{Error, Name, Params, Result, RunId};
use jiff::Timestamp;

use super::growth::{Asked, Growth, WITNESSES, Witness};
use super::{Journal, Trial};

const SHORT_TRIAL: Duration = Duration::from_millis(5);
/// This many short trials in a row begin the sampling ahead. Each disturbance doubles it.
const STREAK: u64 = 8;

const PARAMETER_BYTES: usize = 64;

/// What kind of trial a script wants.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// None once the study is done, or every point of its space has been tried.
    Untried,
    /// If need be, a point that was tried before.
    Any,
    /// The user's own sampler chooses the values, unless they were queued.
    Unsampled,
    /// None once the queue is empty.
    Queued,
}

pub struct Searcher {
    pub(super) journal: Arc<Journal>,
    pub(super) objectives: Vec<Objective>,
    pub(super) seed: Option<u64>,
    pub(super) prunes: bool,
    name: Name,
    script: Script,
    warm_start: Option<WarmStart>,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    growth: Growth,
    /// Whether the trials from before this process are among the witnesses.
    has_history: bool,
    follower: Follower,
    /// Whether the follower is being told of this process's entries, and so is up to date.
    ahead: bool,
    /// The journal's count when the follower was last known to be sound.
    disturbances: u64,
    setbacks: u32,
    streak: u64,
}

impl Searcher {
    pub fn open(
        journal: Arc<Journal>,
        name: Name,
        script: Script,
        warm_start: Option<WarmStart>,
    ) -> Result<Arc<Self>> {
        let study = journal.client().study(&name)?;
        let mut state = State { disturbances: journal.disturbances(), ..State::default() };
        state.growth.space = study.declared_space;
        let (objectives, seed, prunes) = (study.objectives, study.seed, study.pruner.is_some());
        Ok(Arc::new(Self {
            journal,
            objectives,
            seed,
            prunes,
            name,
            script,
            warm_start,
            state: Lock::new(state),
        }))
    }

    /// The next trial, if it can be had without a word to the log.
    pub fn begin_at_once(self: &Arc<Self>) -> Result<Option<Trial>> {
        let mut state = self.state.lock();
        self.mind_disturbances(&mut state);
        let State { follower, ahead, streak, disturbances, .. } = &mut *state;
        if !*ahead || *streak == 0 {
            return Ok(None);
        }
        let study = follower.study.progress()?;
        let number = study.sampled;
        if study.due(false, follower.seconds()) != Due::Sample
            || study.tuning.space.space.parameters().is_empty()
        {
            return Ok(None);
        }
        let graven_samplers::Next::Try(Suggestion { params, sampler }) = follower.suggest(None)? else {
            return Ok(None);
        };
        let (run, time, follows) = (follower.next_run(), Timestamp::now(), Some(follower.version()));
        follower.foresee(StudyEvent::TrialSampled {
            number,
            run,
            params: params.clone(),
            sampler: sampler.clone(),
        });
        let (study, script) = (self.name.clone(), self.script.clone());
        let says = Says::Sampled { study, params: params.clone(), sampler, script, time };
        self.journal.add(Entry { run, attempt: 1, follows, says }, params.len() * PARAMETER_BYTES)?;
        let mut trial = Trial::new(self, Attempt { run, attempt: 1 }, number, params);
        trial.foreseen = Some(*disturbances);
        Ok(Some(trial))
    }

    /// With `alone`, the trial need not be in the log yet when this returns.
    pub fn begin(self: &Arc<Self>, wish: Wish, alone: bool) -> Result<Option<Trial>> {
        if alone
            && wish == Wish::Untried
            && self.get_ahead()?
            && let Some(trial) = self.begin_at_once()?
        {
            return Ok(Some(trial));
        }
        let request = TrialRequest {
            blank: match wish {
                Wish::Untried | Wish::Queued => Blank::Never,
                Wish::Any => Blank::IfExhausted,
                Wish::Unsampled => Blank::Always,
            },
            queued_only: wish == Wish::Queued,
            script: Some(self.script.clone()),
            warm_start: self.warm_start.clone(),
            ..TrialRequest::default()
        };
        match self.fall_in_step()?.start_trial(&self.name, self.journal.worker(), &request)? {
            Next::Run(granted) => {
                let mut trial = Trial::new(self, granted.attempt, granted.number, granted.params);
                (trial.fixed, trial.warm_start) = (granted.fixed, granted.warm_start);
                Ok(Some(trial))
            }
            // What is left to do is with other workers.
            Next::Wait | Next::Done => Ok(None),
            Next::NeedsOffer => {
                Err(Error::conflict(format!("study \"{}\" has a sampler command of its own", self.name))
                    .hint("run it with `graven tune`, or give it another sampler"))
            }
        }
    }

    /// A trial that was begun in another process, to be ended in this one.
    pub fn adopt(self: &Arc<Self>, run: RunId) -> Result<Trial> {
        let found = self.fall_in_step()?.run(run)?;
        let attempt = Attempt { run, attempt: found.attempt };
        let mut trial = Trial::new(self, attempt, found.number.unwrap_or_default(), found.params);
        trial.fixed = true;
        Ok(trial)
    }

    /// Stops sampling ahead, and returns a client that finds all entries so far in the log.
    pub fn fall_in_step(&self) -> Result<&Client> {
        self.state.lock().ahead = false;
        self.journal.flush()?;
        Ok(self.journal.client())
    }

    fn get_ahead(&self) -> Result<bool> {
        let mut state = self.state.lock();
        if state.ahead || self.warm_start.is_some() || state.streak < STREAK << state.setbacks.min(32) {
            return Ok(false);
        }
        self.journal.flush()?;
        self.mind_disturbances(&mut state);
        let client = self.journal.client();
        state
            .follower
            .catch_up(&|study, after, most| client.study_records(study, after, most), &self.name)?;
        state.ahead = state.follower.study.progress()?.tuning.settings.job.is_none();
        Ok(state.ahead)
    }

    fn mind_disturbances(&self, state: &mut State) {
        let now = self.journal.disturbances();
        if now != state.disturbances {
            (state.follower, state.ahead, state.disturbances) = (Follower::default(), false, now);
            (state.setbacks, state.streak) = (state.setbacks + 1, 0);
        }
    }

    pub(super) fn say(&self, trial: &Trial, says: Says, bytes: usize) -> Result<()> {
        let (Attempt { run, attempt }, number) = (trial.attempt, trial.number);
        let mut state = self.state.lock();
        self.mind_disturbances(&mut state);
        // A trial that was sampled before a disturbance may have another number than the follower would give it.
        let open = state.follower.study.progress().ok().and_then(|study| study.open.get(&number));
        state.ahead &= open.is_some_and(|open| open.run == run);
        let event = match &says {
            _ if !state.ahead => None,
            Says::Described(description) if description.changes_params() => {
                Some(StudyEvent::TrialRevised { number, params: trial.recorded.clone() })
            }
            Says::Ended { outcome, .. } => {
                let (status, values) = (outcome.status(), values(&self.objectives, trial.metrics()));
                Some(StudyEvent::TrialFinished { number, run, status, values, model: None })
            }
            _ => None,
        };
        let follows = event.as_ref().map(|_| state.follower.version());
        event.into_iter().for_each(|event| state.follower.foresee(event));
        self.journal.add(Entry { run, attempt, follows, says }, bytes)
    }

    pub(super) fn judge(&self, outcome: Outcome, metrics: &Metrics) -> Outcome {
        judge(&self.objectives, outcome, metrics)
    }

    pub(super) fn covers(&self, asked: &[Asked], trial: &Witness) -> bool {
        self.state.lock().growth.covers(asked, trial)
    }

    /// Declares a new version of the space, if the trial calls for one.
    pub(super) fn learn(&self, asked: &[Asked], trial: Witness, took: Duration) -> Result<()> {
        let mut state = self.state.lock();
        state.streak = if took < SHORT_TRIAL { state.streak + 1 } else { 0 };
        if !state.growth.covers(asked, &trial) {
            state.ahead = false;
            self.journal.flush()?;
            let client = self.journal.client();
            if !std::mem::replace(&mut state.has_history, true) {
                let completed = |params: Params| Witness { params, complete: true };
                state
                    .growth
                    .witnesses
                    .extend(client.latest_completed(&self.name, WITNESSES)?.into_iter().map(completed));
            }
            state.growth.space = client.declared_space(&self.name)?;
            let grown = state.growth.grown(asked, &trial)?;
            client.edit_study(
                &self.name,
                &StudyEdit { declare: Some(grown.clone()), ..StudyEdit::default() },
            )?;
            state.growth.space = grown;
        }
        state.growth.note(asked, trial);
        Ok(())
    }
}
