//! Executions of pipelines, with their steps and their evaluation.

mod mutation;

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::metric::Metrics;
use graven_domain::pipeline::{self, Ending, Progress, StepPlan};
use graven_projections::pipeline::ExecutionView;
use graven_values::{Params, Result};

pub use self::mutation::PipelineMutation;
use super::files::Files;
use super::list::{List, cost, list};
use super::model::Model;
use super::run::Run;
use super::scalar::{Long, Real, Time};
use super::study::Study;
use super::{parse_some, session};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum ExecutionStatus {
    Running,
    /// The model passed its gate, and it and the data were kept.
    Merged,
    /// As MERGED, for a pipeline that versions no data.
    Completed,
    /// The model missed its gate, or a user gave the execution up.
    Discarded,
    Failed,
}

/// Which data an execution versions.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "pipeline::Keeps")]
enum Keeps {
    Nothing,
    Training,
    TrainingAndInput,
}

#[derive(SimpleObject)]
struct Step {
    name: String,
    /// The gate, on the step that evaluates the model.
    require: Option<Vec<String>>,
    /// As it was written when the step last started.
    command: Vec<String>,
    /// The temporary commit, if the step changed the data.
    commit: Option<String>,
    /// Null until the step starts.
    run: Option<Run>,
}

/// The input files that were new to an execution.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "IntakeInput")]
struct Intake {
    files: Long,
    bytes: Long,
    /// Holds the file `hashes`: the BLAKE3 of each, end to end.
    list: Option<Files>,
}

#[derive(SimpleObject)]
struct Evaluation {
    /// The root hash of the files that were tested.
    model: Option<String>,
    metrics: Json<Metrics>,
    checks: Vec<Check>,
    confusion: Option<Confusion>,
}

#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "ConfusionInput")]
struct Confusion {
    classes: Vec<String>,
    /// A row for each label, with a count for each prediction.
    counts: Vec<Vec<u64>>,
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
            Some(Ending::Kept { commit: Some(_), .. }) => ExecutionStatus::Merged,
            Some(Ending::Kept { commit: None, .. }) => ExecutionStatus::Completed,
            Some(Ending::Discarded { .. }) => ExecutionStatus::Discarded,
            Some(Ending::Failed { .. }) => ExecutionStatus::Failed,
        }
    }

    /// Why it failed, or was discarded.
    async fn reason(&self) -> Option<&str> {
        match &self.progress.ending {
            Some(Ending::Failed { reason } | Ending::Discarded { reason }) => Some(reason),
            Some(Ending::Kept { .. }) | None => None,
        }
    }

    /// Whether it failed, and has kept what a resume needs.
    async fn resumable(&self) -> bool {
        self.progress.is_resumable()
    }

    async fn keeps(&self) -> Keeps {
        self.progress.plan.keeps.into()
    }

    /// The path of the pipeline's file, on the machine where it started.
    async fn file(&self) -> Option<&str> {
        self.progress.plan.file.as_deref()
    }

    /// Main's commit at the start.
    async fn base(&self) -> Option<String> {
        self.progress.base.map(|id| id.to_string())
    }

    /// The commit that holds the data as the last good step left it.
    async fn data(&self) -> Option<String> {
        self.progress.data.map(|id| id.to_string())
    }

    /// The model as the steps so far have left it.
    async fn product(&self) -> Option<Files> {
        self.progress.model.as_ref().map(|model| (&model.files).into())
    }

    async fn intake(&self) -> Option<Intake> {
        let pipeline::Intake { files, bytes, list } = self.progress.intake.as_ref()?;
        Some(Intake { files: (*files).into(), bytes: (*bytes).into(), list: list.as_ref().map(Files::from) })
    }

    async fn started(&self) -> Time {
        Time(self.view.started)
    }

    async fn ended(&self) -> Option<Time> {
        self.view.ended.map(Time)
    }

    async fn steps(&self, ctx: &Context<'_>) -> Result<Vec<Step>> {
        let step = |(index, plan): (usize, &StepPlan)| {
            let started = self.progress.steps.get(index);
            Ok(Step {
                name: plan.name.clone(),
                require: plan.require.as_ref().map(|gate| gate.iter().map(ToString::to_string).collect()),
                command: started.map(|step| step.command.clone()).unwrap_or_default(),
                commit: started.and_then(|step| step.commit).map(|id| id.to_string()),
                run: started.map(|step| session(ctx).run(step.run).map(Run)).transpose()?,
            })
        };
        self.progress.plan.steps.iter().enumerate().map(step).collect()
    }

    /// The runs of steps that were cut short, and started again by a resume.
    async fn crashed(&self, ctx: &Context<'_>) -> Result<Vec<Run>> {
        self.progress.crashed.iter().map(|id| session(ctx).run(*id).map(Run)).collect()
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
        let confusion = evaluation.confusion.clone();
        Some(Evaluation {
            model: evaluation.model.map(|root| root.to_string()),
            metrics: Json(evaluation.metrics.clone()),
            checks: checks.collect(),
            confusion: confusion.map(|pipeline::Confusion { classes, counts }| Confusion { classes, counts }),
        })
    }

    /// Main's commit after the merge.
    async fn commit(&self) -> Option<String> {
        let Some(Ending::Kept { commit, .. }) = self.progress.ending else { return None };
        commit.map(|id| id.to_string())
    }

    /// The model that it registered.
    async fn model(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        let Some(Ending::Kept { version, .. }) = self.progress.ending else { return Ok(None) };
        self.version(ctx, version)
    }

    /// The model in use, which the gate calls `current`.
    async fn current(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        self.version(ctx, self.progress.current)
    }
}

#[derive(Default)]
pub struct PipelineQuery;

#[Object]
impl PipelineQuery {
    /// The lists of the input files that the pipeline's merged executions took in.
    async fn taken_input(&self, ctx: &Context<'_>, pipeline: String) -> Result<Vec<Files>> {
        let pipeline = pipeline.parse()?;
        Ok(session(ctx).read(|db| db.taken_input(&pipeline))?.iter().map(Files::from).collect())
    }

    /// The packs whose blocks the source of a step need not store again.
    async fn pipeline_packs(&self, ctx: &Context<'_>, pipeline: String) -> Result<Vec<String>> {
        Ok(session(ctx).pipeline_packs(&pipeline.parse()?)?.iter().map(ToString::to_string).collect())
    }

    async fn execution(&self, ctx: &Context<'_>, key: String) -> Result<Execution> {
        session(ctx).execution(key.parse()?).and_then(Execution::new)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn executions(
        &self,
        ctx: &Context<'_>,
        pipeline: Option<String>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Execution>> {
        let pipeline = parse_some(pipeline)?;
        list(
            ctx,
            (first, after, reverse),
            |one| one,
            |slice| session(ctx).executions(pipeline.as_ref(), slice)?.try_map(Execution::new),
        )
    }
}
