//! Studies, their trials and their leaderboards.

mod mutation;
mod trial;

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::job::Job;
use graven_domain::prune::Pruner;
use graven_projections::run::{RunFilter, RunView};
use graven_projections::study::StudyView;
use graven_values::{Code, OrFail};
use graven_values::{Params, Result};

pub use self::mutation::StudyMutation;
pub use self::trial::TrialMutation;
use super::list::{List, cost, list, page_size};
use super::model::{DataVersion, Model};
use super::run::{Run, RunStatus};
use super::scalar::{Long, Real, Time};
use super::session;
use super::space::Space;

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

/// The first that is met ends the study.
#[derive(Default, SimpleObject, InputObject)]
#[graphql(input_name = "StopRulesInput")]
struct StopRules {
    trials: Option<Long>,
    /// How long the study is worked on, in all of its sittings, before no more trials are started.
    seconds: Option<f64>,
    /// A value of the first objective that is good enough.
    target: Option<f64>,
}

#[derive(SimpleObject)]
struct Queued {
    /// The key of the run that it will be.
    run: String,
    params: Json<Params>,
    origin: String,
}

impl From<graven_domain::study::Queued> for Queued {
    fn from(queued: graven_domain::study::Queued) -> Self {
        Self { run: queued.run.to_string(), params: Json(queued.params), origin: queued.origin }
    }
}

#[derive(SimpleObject)]
struct Importance {
    parameter: String,
    share: f64,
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

    async fn space(&self, ctx: &Context<'_>) -> Result<Space> {
        let space = &self.0.tuning.space;
        session(ctx).space(&format!("{}@{}", space.name, space.version)).map(Space)
    }

    /// The parameters as the study's file last gave them, before any edit.
    async fn declared_space(&self) -> Json<&graven_values::Space> {
        Json(&self.0.declared_space)
    }

    async fn samplers(&self) -> &[String] {
        &self.0.tuning.settings.samplers
    }

    async fn seed(&self) -> Option<Long> {
        self.0.tuning.settings.seed.map(Long::from)
    }

    async fn pruner(&self) -> Option<Json<Pruner>> {
        self.0.tuning.settings.pruner.map(Json)
    }

    async fn stop(&self) -> StopRules {
        let stop = self.0.tuning.settings.stop;
        StopRules { trials: stop.trials.map(Long::from), seconds: stop.seconds, target: stop.target }
    }

    /// How many trials keep their models.
    async fn keeps(&self) -> u32 {
        self.0.tuning.settings.top
    }

    /// How its trials are run, if they are commands.
    async fn job(&self) -> Option<Json<&Job>> {
        self.0.tuning.settings.job.as_ref().map(Json)
    }

    async fn data(&self) -> Option<DataVersion> {
        self.0.plan.data.as_ref().map(|data| (&data.version).into())
    }

    async fn validation(&self) -> Option<DataVersion> {
        self.0.plan.validation.as_ref().map(|data| (&data.version).into())
    }

    /// The study whose trials this one began from.
    async fn began_from(&self) -> Option<&str> {
        self.0.plan.prior.as_ref().map(|prior| &*prior.study)
    }

    /// The study whose top N this one trains again.
    async fn retrains(&self) -> Option<&str> {
        self.0.plan.retrains.as_deref()
    }

    async fn tags(&self) -> Json<&graven_domain::run::Tags> {
        Json(&self.0.tags)
    }

    /// The events of its stream after a version, each as the log's JSON text.
    #[graphql(complexity = "cost(first, 10)")]
    async fn records(&self, ctx: &Context<'_>, after: Long, first: Option<u32>) -> Result<Vec<String>> {
        let records =
            session(ctx).study_records(&self.0.name, after.unsigned()?, page_size(first.unwrap_or(100))?)?;
        records
            .iter()
            .map(serde_json::to_string)
            .collect::<Result<_, _>>()
            .or_fail(Code::Internal, "cannot encode an event")
    }

    async fn created(&self) -> Time {
        Time(self.0.created)
    }

    /// Why it ended, once it has.
    async fn finished(&self) -> Option<&str> {
        self.0.finished.as_deref()
    }

    async fn queue(&self, ctx: &Context<'_>) -> Result<Vec<Queued>> {
        Ok(session(ctx).read(|db| db.queue(&self.0.name))?.into_iter().map(Queued::from).collect())
    }

    /// The packs whose blocks `storeSource` need not store again.
    async fn source_packs(&self, ctx: &Context<'_>) -> Result<Vec<String>> {
        Ok(session(ctx).source_packs(&self.0.name)?.iter().map(ToString::to_string).collect())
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
        let filter = RunFilter {
            study: Some(self.0.name.clone()),
            status: status.map(Into::into),
            ..RunFilter::default()
        };
        list(ctx, (first, after, reverse), Run, |slice| session(ctx).runs(&filter, slice))
    }

    /// The best completed trials, by the first objective unless `by` names another metric. Of equal
    /// values, the earlier trial leads.
    #[graphql(complexity = "cost(n, child_complexity)")]
    async fn top(&self, ctx: &Context<'_>, n: Option<u32>, by: Option<Objective>) -> Result<Vec<Ranked>> {
        let by = by.map_or_else(|| self.0.plan.objectives[0].clone(), Into::into);
        let n = page_size(n.unwrap_or(self.0.tuning.settings.top))?;
        Ok(ranked(session(ctx).top(&self.0, &by, n)?, &by.metric))
    }

    /// The trials that no other beats in every objective, best first by the first.
    #[graphql(complexity = "cost(None, child_complexity)")]
    async fn pareto_front(&self, ctx: &Context<'_>) -> Result<Vec<Ranked>> {
        Ok(ranked(session(ctx).read(|db| db.front(&self.0.name))?, &self.0.plan.objectives[0].metric))
    }

    /// Each parameter's share in the variation of the first objective, largest first.
    #[graphql(complexity = 10_000)]
    async fn importance(&self, ctx: &Context<'_>) -> Result<Vec<Importance>> {
        Ok(session(ctx)
            .importance(&self.0)?
            .into_iter()
            .map(|(parameter, share)| Importance { parameter, share })
            .collect())
    }
}

fn ranked(runs: Vec<RunView>, metric: &str) -> Vec<Ranked> {
    runs.into_iter()
        .filter_map(|run| Some(Ranked { value: run.metrics.get(metric)?.last, run: Run(run) }))
        .collect()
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

    async fn metrics(&self) -> Json<graven_domain::metric::Metrics> {
        Json(self.run.0.last_values())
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
        list(ctx, (first, after, reverse), Study, |slice| session(ctx).studies(slice))
    }
}
