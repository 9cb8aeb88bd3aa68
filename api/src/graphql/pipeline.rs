//! Executions of pipelines, with their steps and their evaluation.

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::metric::Metrics;
use graven_domain::pipeline::{Ending, PipelinePlan, Progress, StepPlan};
use graven_projections::pipeline::ExecutionView;
use graven_values::{Error, Params, Result};

use super::list::{List, cost, list};
use super::model::{Model, TableFacts};
use super::run::Run;
use super::scalar::{Real, Time};
use super::session;
use super::study::Study;
use super::write::{self, Started, WriteOptions, Written};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum ExecutionStatus {
    Running,
    /// The model passed its gate, and it and the data were kept.
    Merged,
    /// The model missed its gate.
    Discarded,
    Failed,
}

#[derive(SimpleObject)]
struct Step {
    name: String,
    /// Null until the step starts.
    run: Option<Run>,
}

#[derive(SimpleObject)]
struct Evaluation {
    /// The root hash of the files that were tested.
    model: String,
    metrics: Json<Metrics>,
    checks: Vec<Check>,
}

#[derive(SimpleObject)]
struct Check {
    condition: String,
    value: Option<Real>,
    bound: Option<Real>,
    held: bool,
}

pub struct Execution {
    view: ExecutionView,
    progress: Progress,
}

impl Execution {
    pub fn new(view: ExecutionView) -> Result<Self> {
        Ok(Self { progress: view.state.progress()?.clone(), view })
    }

    fn version(&self, ctx: &Context<'_>, version: Option<u32>) -> Result<Option<Model>> {
        let Some(version) = version else { return Ok(None) };
        Ok(session(ctx).read(|db| db.model(&self.progress.plan.name, version))?.map(Model))
    }
}

/// One go through a pipeline, on the dataset branch that is named by its key.
#[Object]
impl Execution {
    pub async fn id(&self) -> ID {
        format!("execution/{}", self.view.id).into()
    }

    async fn key(&self) -> String {
        self.view.id.to_string()
    }

    /// Also the name of its dataset and its model.
    async fn pipeline(&self) -> &str {
        &self.progress.plan.name
    }

    async fn params(&self) -> Json<&Params> {
        Json(&self.progress.plan.params)
    }

    async fn status(&self) -> ExecutionStatus {
        match self.progress.ending {
            None => ExecutionStatus::Running,
            Some(Ending::Merged { .. }) => ExecutionStatus::Merged,
            Some(Ending::Discarded) => ExecutionStatus::Discarded,
            Some(Ending::Failed { .. }) => ExecutionStatus::Failed,
        }
    }

    /// Why it failed.
    async fn reason(&self) -> Option<&str> {
        let Some(Ending::Failed { reason }) = &self.progress.ending else { return None };
        Some(reason)
    }

    async fn started(&self) -> Time {
        Time(self.view.started)
    }

    async fn ended(&self) -> Option<Time> {
        self.view.ended.map(Time)
    }

    async fn steps(&self, ctx: &Context<'_>) -> Result<Vec<Step>> {
        let step = |(index, plan): (usize, &StepPlan)| {
            let run = self.progress.runs.get(index).map(|id| session(ctx).run(*id).map(Run)).transpose()?;
            Ok(Step { name: plan.name.clone(), run })
        };
        self.progress.plan.steps.iter().enumerate().map(step).collect()
    }

    async fn studies(&self, ctx: &Context<'_>) -> Result<Vec<Study>> {
        self.progress.studies.iter().map(|name| session(ctx).study(name).map(Study)).collect()
    }

    async fn evaluation(&self) -> Option<Evaluation> {
        let evaluation = self.progress.evaluation.as_ref()?;
        let checks = evaluation.checks.iter().map(|check| Check {
            condition: check.condition.to_string(),
            value: check.value.map(Real),
            bound: check.bound.map(Real),
            held: check.held,
        });
        let (model, metrics) = (evaluation.model.to_string(), Json(evaluation.metrics.clone()));
        Some(Evaluation { model, metrics, checks: checks.collect() })
    }

    /// Main's commit after the merge.
    async fn commit(&self) -> Option<String> {
        let Some(Ending::Merged { commit, .. }) = self.progress.ending else { return None };
        Some(commit.to_string())
    }

    /// The model that it registered.
    async fn model(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        let Some(Ending::Merged { version, .. }) = self.progress.ending else { return Ok(None) };
        self.version(ctx, Some(version))
    }

    /// The model that was in use at the start, which the gate calls `current`.
    async fn current(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        self.version(ctx, self.progress.current)
    }
}

#[derive(Default)]
pub struct PipelineQuery;

#[Object]
impl PipelineQuery {
    async fn execution(&self, ctx: &Context<'_>, key: String) -> Result<Execution> {
        session(ctx).execution(key.parse()?).and_then(Execution::new)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn executions(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Execution>> {
        list(
            ctx,
            (first, after, reverse),
            |one| one,
            |slice| session(ctx).executions(slice)?.try_map(Execution::new),
        )
    }
}

#[derive(InputObject)]
struct PipelineInput {
    name: String,
    params: Option<Json<Params>>,
    steps: Vec<StepInput>,
    table: Option<TableFacts>,
}

#[derive(InputObject)]
struct StepInput {
    name: String,
    /// Conditions such as "accuracy >= 0.9". Exactly one step has this list, which may be empty:
    /// the one that evaluates the model.
    require: Option<Vec<String>>,
}

impl TryFrom<PipelineInput> for PipelinePlan {
    type Error = Error;

    fn try_from(input: PipelineInput) -> Result<Self> {
        let step = |StepInput { name, require }| {
            let require = require.map(|gate| super::parse_all(&gate)).transpose()?;
            Ok(StepPlan { name, require })
        };
        let facts = |TableFacts { hash, target, task, metric, columns }| {
            hash.parse().map(|hash| graven_domain::model::TableFacts { hash, target, task, metric, columns })
        };
        Ok(Self {
            name: input.name.parse()?,
            params: input.params.map(|params| params.0).unwrap_or_default(),
            steps: input.steps.into_iter().map(step).collect::<Result<_>>()?,
            table: input.table.map(facts).transpose()?,
        })
    }
}

#[derive(Default)]
pub struct PipelineMutation;

#[Object]
impl PipelineMutation {
    /// Starts an execution under a worker's lease, and opens its branch.
    async fn start_execution(
        &self,
        ctx: &Context<'_>,
        plan: PipelineInput,
        worker: String,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        Ok(session(ctx).start_execution(plan.try_into()?, worker.parse()?, write::options(options)?)?.into())
    }

    /// Starts the run of the next step. `finishRun` ends it.
    async fn start_step(
        &self,
        ctx: &Context<'_>,
        execution: String,
        name: String,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        Ok(session(ctx).start_step(execution.parse()?, name, write::options(options)?)?.into())
    }

    /// After the last step: records the pass, merges the data and registers the model, atomically.
    async fn merge_execution(
        &self,
        ctx: &Context<'_>,
        execution: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).merge_execution(execution.parse()?, write::options(options)?)?.into())
    }

    /// Ends an execution early, and discards its data and models.
    async fn fail_execution(
        &self,
        ctx: &Context<'_>,
        execution: String,
        reason: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).fail_execution(execution.parse()?, reason, write::options(options)?)?.into())
    }
}
