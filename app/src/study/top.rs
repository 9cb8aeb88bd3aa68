//! Working from a study's top N: ranking, importance, fusing, queueing and retraining.

use graven_domain::Event;
use graven_domain::declaration::{Settings, StopRules};
use graven_domain::job::Job;
use graven_domain::metric::Objective;
use graven_domain::study::{Queued, Study, StudyCommand, StudyEvent, StudyPlan};
use graven_projections::run::RunView;
use graven_projections::study::StudyView;
use graven_samplers::{Scored, fuse, importance};
use graven_values::{Error, Name, Params, Result, RunId};

use super::open::Opening;
use crate::session::answer;
use crate::{Session, WriteOptions, Written};

/// Stands where a sampler's name would, on a fused trial.
pub(crate) const FUSE: &str = "fuse";
const TRIALS_FOR_IMPORTANCE: usize = 2000;

/// Values for a trial. Where a combination is named too, they replace its own.
pub struct Combination {
    pub named: Option<Name>,
    pub params: Params,
}

pub struct Retraining {
    /// The dataset version to train on.
    pub data: String,
    pub n: Option<u32>,
    pub from_weights: bool,
    pub name: Option<Name>,
}

impl Session {
    pub fn top(&self, study: &StudyView, by: &Objective, n: usize) -> Result<Vec<RunView>> {
        let top = self.read(|db| db.top(&study.name, &by.metric, by.direction, n))?;
        if top.is_empty()
            && n > 0
            && let Some(best) = self.read(|db| db.front(&study.name))?.first()
        {
            return Err(Error::invalid(format!("no completed trial has a finite {:?}", by.metric))
                .suggest(&by.metric, best.metrics.keys()));
        }
        Ok(top)
    }

    /// By the first objective. With no `n`, as many as the study keeps.
    pub(super) fn top_runs(&self, study: &StudyView, n: Option<u32>) -> Result<Vec<RunView>> {
        if n == Some(0) {
            return Err(Error::invalid("N must be at least 1"));
        }
        self.top(study, &study.plan.objectives[0], n.unwrap_or(study.tuning.settings.top) as usize)
    }

    pub(super) fn scored_top(&self, study: &StudyView, n: Option<u32>) -> Result<Vec<Scored>> {
        Ok(scored(study, some(study, self.top_runs(study, n)?)?))
    }

    /// Each parameter's share in the variation of the first objective, largest first.
    pub fn importance(&self, study: &StudyView) -> Result<Vec<(String, f64)>> {
        let runs = self.read(|db| db.some_completed(&study.name, TRIALS_FOR_IMPORTANCE))?;
        Ok(importance(&study.tuning.space.space, &scored(study, runs)))
    }

    pub fn enqueue(
        &self,
        name: Name,
        combination: Combination,
        options: WriteOptions,
    ) -> Result<Written<Queued>> {
        let study = self.study(&name)?;
        let (mut params, origin) = match combination.named {
            None => (Params::new(), "queue".to_owned()),
            Some(named) => {
                let saved = self.read(|db| db.combinations_for(&name))?;
                let missing = || {
                    Error::not_found(format!("the study's space has no combination \"{named}\""))
                        .hint("`graven space combination` saves one")
                        .suggest(&named, saved.iter().map(|one| &one.name))
                };
                (
                    saved.iter().find(|one| one.name == named).ok_or_else(missing)?.params.clone(),
                    format!("queue: {named}"),
                )
            }
        };
        let space = &study.tuning.space.space;
        params.retain(|parameter, _| space.get(parameter).is_some());
        params.extend(combination.params);
        // A script has the last word on its ranges, and draws what is left out.
        let params = if study.plan.is_scripted(&study.tuning) { params } else { space.conform(&params)? };
        self.queue(name, params, origin, options)
    }

    /// Queues the score-weighted average of the top N.
    pub fn fuse(&self, name: Name, n: Option<u32>, options: WriteOptions) -> Result<Written<Queued>> {
        let study = self.study(&name)?;
        self.queue(
            name,
            fuse(&study.tuning.space.space, &self.scored_top(&study, n)?)?,
            FUSE.to_owned(),
            options,
        )
    }

    fn queue(
        &self,
        name: Name,
        params: Params,
        origin: String,
        options: WriteOptions,
    ) -> Result<Written<Queued>> {
        let trial = Queued { run: RunId::random(), params, origin, warm_start: None };
        let appended = self.append(&options.about(&name), move |tx| {
            tx.execute::<Study>(&name, StudyCommand::Enqueue { trial }).map(drop)
        })?;
        answer(&appended, |event| match event {
            Event::Study(_, StudyEvent::TrialQueued { trial }) => Some(trial),
            _ => None,
        })
    }

    /// Makes a study whose trials are the top N on other data, and returns its name.
    pub fn retrain(
        &self,
        name: Name,
        retraining: Retraining,
        options: WriteOptions,
    ) -> Result<Written<Name>> {
        let parent = self.study(&name)?;
        if parent.plan.execution.is_some() && parent.tuning.settings.job.is_none() {
            return Err(Error::invalid(format!("study \"{name}\" has no command to run again")));
        }
        let job = parent.tuning.settings.job.clone();
        let top = some(&parent, self.top_runs(&parent, retraining.n)?)?;
        let queue: Vec<_> =
            top.into_iter().map(|run| self.again(run, retraining.from_weights)).collect::<Result<_>>()?;
        let count = queue.len();
        let mut opening = Opening {
            name: name.clone(),
            plan: StudyPlan {
                data: Some(self.pin(retraining.data)?),
                prior: None,
                retrains: Some(name.clone()),
                ..parent.plan
            },
            space: parent.declared_space,
            shared: None,
            settings: Settings {
                stop: StopRules { trials: Some(count as u64), ..StopRules::default() },
                top: count as u32,
                job: job.map(|job| Job { warm_start: None, sampler: None, ..job }),
                ..Settings::default()
            },
            queue,
        };
        let appended = self.append(&options.about(&name), move |tx| {
            let mut round = 0;
            opening.name = loop {
                round += 1;
                let free =
                    retraining.name.clone().map_or_else(|| format!("{name}-retrain-{round}").parse(), Ok)?;
                if retraining.name.is_some() || tx.state::<Study>(&free)?.progress().is_err() {
                    break free;
                }
            };
            opening.create(tx)
        })?;
        answer(&appended, |event| match event {
            Event::Study(name, StudyEvent::StudyCreated { .. }) => Some(name),
            _ => None,
        })
    }

    fn again(&self, run: RunView, from_weights: bool) -> Result<Queued> {
        let model = self.read(|db| db.model_of(run.id))?.filter(|_| from_weights);
        if from_weights && model.is_none() {
            return Err(Error::invalid(format!("run {} has no model to go on from", run.id)).hint(
                "only the top N keep what they left in GRAVEN_OUTPUT; lower -n, or use --from scratch",
            ));
        }
        let warm_start = model.map(|model| format!("{}@{}", model.name, model.version));
        Ok(Queued {
            run: RunId::random(),
            params: run.params,
            origin: format!("retrain: {}", run.id),
            warm_start,
        })
    }
}

fn some(study: &StudyView, top: Vec<RunView>) -> Result<Vec<RunView>> {
    if top.is_empty() {
        return Err(Error::conflict(format!("study \"{}\" has no completed trial yet", study.name))
            .hint("run it first"));
    }
    Ok(top)
}

fn scored(study: &StudyView, runs: Vec<RunView>) -> Vec<Scored> {
    let by = &study.plan.objectives[0];
    let score = |run: RunView| {
        Some(Scored { loss: by.direction.loss(run.metrics.get(&by.metric)?.last.0), params: run.params })
    };
    runs.into_iter().filter_map(score).collect()
}
