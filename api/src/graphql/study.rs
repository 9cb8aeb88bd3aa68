//! Studies, their trials and their leaderboards.

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::study::StudyPlan;
use graven_projections::run::RunFilter;
use graven_projections::study::StudyView;
use graven_values::{Params, Result, Space};

use super::list::{List, cost, list, page_size};
use super::model::Model;
use super::run::{Run, RunStatus};
use super::scalar::{Long, Real, Time};
use super::write::{self, WriteOptions, Written};
use super::{parse_some, session};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_values::Direction")]
enum Direction {
    Minimize,
    Maximize,
}

#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "ObjectiveInput")]
struct Objective {
    metric: String,
    direction: Direction,
}

impl From<Objective> for graven_domain::metric::Objective {
    fn from(Objective { metric, direction }: Objective) -> Self {
        Self { metric, direction: direction.into() }
    }
}

pub struct Study(pub StudyView);

#[Object]
impl Study {
    pub async fn id(&self) -> ID {
        format!("study/{}", self.0.name).into()
    }

    async fn name(&self) -> &str {
        &self.0.name
    }

    async fn objectives(&self) -> Vec<Objective> {
        let objectives = self.0.plan.objectives.iter();
        objectives
            .map(|one| Objective { metric: one.metric.clone(), direction: one.direction.into() })
            .collect()
    }

    async fn space(&self) -> Json<&Space> {
        Json(&self.0.plan.space)
    }

    async fn sampler(&self) -> &str {
        &self.0.plan.sampler
    }

    async fn seed(&self) -> Long {
        self.0.plan.seed.into()
    }

    async fn created(&self) -> Time {
        Time(self.0.created)
    }

    /// Why it ended, once it has.
    async fn finished(&self) -> Option<&str> {
        self.0.finished.as_deref()
    }

    async fn trial_count(&self, ctx: &Context<'_>, status: Option<RunStatus>) -> Result<Long> {
        Ok(session(ctx).read(|db| db.trial_count(&self.0.name, status.map(Into::into)))?.into())
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn trials(
        &self,
        ctx: &Context<'_>,
        status: Option<RunStatus>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Run>> {
        let filter =
            RunFilter { study: Some(self.0.name.clone()), status: status.map(Into::into), execution: None };
        list(ctx, (first, after, reverse), Run, |slice| session(ctx).runs(&filter, slice))
    }

    /// The best completed trials, by the first objective unless `by` names another metric. Of equal
    /// values, the earlier trial leads.
    #[graphql(complexity = "cost(n, child_complexity)")]
    async fn top(&self, ctx: &Context<'_>, n: Option<u32>, by: Option<Objective>) -> Result<Vec<Ranked>> {
        let by = by.map_or_else(|| self.0.plan.objectives[0].clone(), Into::into);
        let runs = session(ctx).top(&self.0.name, &by, page_size(n.unwrap_or(self.0.plan.top))?)?;
        let rank = |run: graven_projections::run::RunView| {
            Some(Ranked { value: run.metrics.get(&by.metric)?.last, run: Run(run) })
        };
        Ok(runs.into_iter().filter_map(rank).collect())
    }
}

struct Ranked {
    run: Run,
    value: graven_values::Real,
}

/// A line of a leaderboard.
#[Object]
impl Ranked {
    async fn run(&self) -> &Run {
        &self.run
    }

    async fn number(&self) -> Long {
        self.run.trial().map_or(0, |(_, number, _)| number).into()
    }

    async fn value(&self) -> Real {
        Real(self.value)
    }

    async fn params(&self) -> Json<&Params> {
        Json(&self.run.0.params)
    }

    async fn model(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        Ok(session(ctx).read(|db| db.model_of(self.run.0.id))?.map(Model))
    }
}

#[derive(Default)]
pub struct StudyQuery;

#[Object]
impl StudyQuery {
    async fn study(&self, ctx: &Context<'_>, name: String) -> Result<Study> {
        session(ctx).study(&name.parse()?).map(Study)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn studies(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Study>> {
        list(ctx, (first, after, reverse), Study, |slice| session(ctx).read(|db| db.studies(slice)))
    }
}

#[derive(InputObject)]
struct StudyInput {
    objectives: Vec<Objective>,
    /// A list such as `[{name: "lr", type: "float", min: 0.001, max: 1, log: true}]`.
    space: Json<Space>,
    #[graphql(default = "tpe")]
    sampler: String,
    seed: Option<Long>,
    #[graphql(default = 5)]
    top: u32,
    /// The execution whose training step this is.
    execution: Option<String>,
}

#[derive(SimpleObject)]
struct TrialStarted {
    position: Long,
    /// Null if the study has no trial to give.
    trial: Option<Trial>,
}

#[derive(SimpleObject)]
struct Trial {
    run: String,
    number: Long,
    attempt: u32,
    params: Json<Params>,
}

#[derive(Default)]
pub struct StudyMutation;

#[Object]
impl StudyMutation {
    async fn create_study(
        &self,
        ctx: &Context<'_>,
        name: String,
        plan: StudyInput,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let plan = StudyPlan {
            objectives: plan.objectives.into_iter().map(Into::into).collect(),
            space: plan.space.0,
            sampler: plan.sampler,
            seed: plan.seed.map_or(Ok(0), Long::unsigned)?,
            top: plan.top,
            execution: parse_some(plan.execution)?,
        };
        Ok(session(ctx).create_study(name.parse()?, plan, write::options(options)?)?.into())
    }

    /// Starts a trial under a worker's lease, with `params` or else with the sampler's choice.
    async fn start_trial(
        &self,
        ctx: &Context<'_>,
        study: String,
        worker: String,
        params: Option<Json<Params>>,
        options: Option<WriteOptions>,
    ) -> Result<TrialStarted> {
        let given = params.map(|params| params.0);
        let written =
            session(ctx).start_trial(study.parse()?, worker.parse()?, given, write::options(options)?)?;
        let trial = written.value.map(|trial| Trial {
            run: trial.run.to_string(),
            number: trial.number.into(),
            attempt: trial.attempt,
            params: Json(trial.params),
        });
        Ok(TrialStarted { position: written.position.into(), trial })
    }

    async fn finish_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        reason: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).finish_study(study.parse()?, reason, write::options(options)?)?.into())
    }
}
