//! What the worker of an execution says.

use async_graphql::{Context, InputObject, Json, Object};
use graven_app::{Driven, StepStart};
use graven_domain::pipeline::{self, PipelinePlan, StepPlan};
use graven_values::{Error, Params, Result};

use super::{Confusion, Intake, Keeps};
use crate::graphql::branch::{CommitInput, Committed};
use crate::graphql::model::TableFacts;
use crate::graphql::run::Source;
use crate::graphql::write::{self, Started, WriteOptions, Written};
use crate::graphql::{parse_all, session};

#[derive(InputObject)]
struct PipelineInput {
    name: String,
    params: Option<Json<Params>>,
    steps: Vec<StepInput>,
    #[graphql(default_with = "Keeps::Training")]
    keeps: Keeps,
    /// The path of its file. Only an execution that has one can be resumed.
    file: Option<String>,
    table: Option<TableFacts>,
}

#[derive(InputObject)]
struct StepInput {
    name: String,
    /// Conditions such as "accuracy >= 0.9". At most one step has this list, which may be empty:
    /// the one that evaluates the model.
    require: Option<Vec<String>>,
}

impl TryFrom<PipelineInput> for PipelinePlan {
    type Error = Error;

    fn try_from(input: PipelineInput) -> Result<Self> {
        let step = |StepInput { name, require }| {
            let require = require.map(|gate| parse_all(&gate)).transpose()?;
            Ok(StepPlan { name, require })
        };
        let facts = |TableFacts { hash, target, task, metric, columns }| {
            hash.parse().map(|hash| graven_domain::model::TableFacts { hash, target, task, metric, columns })
        };
        Ok(Self {
            name: input.name.parse()?,
            params: input.params.map(|params| params.0).unwrap_or_default(),
            steps: input.steps.into_iter().map(step).collect::<Result<_>>()?,
            keeps: input.keeps.into(),
            file: input.file,
            table: input.table.map(facts).transpose()?,
        })
    }
}

/// Refused with LEASE_LOST once another worker has resumed the execution.
#[derive(InputObject)]
struct Driver {
    execution: String,
    worker: String,
}

impl Driver {
    fn parse(self) -> Result<Driven> {
        Ok(Driven { execution: self.execution.parse()?, worker: self.worker.parse()? })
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

    /// Hands an execution that failed to this worker, which goes on after the last good step.
    async fn resume_execution(
        &self,
        ctx: &Context<'_>,
        driver: Driver,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).resume_execution(driver.parse()?, write::options(options)?)?.into())
    }

    /// Makes a temporary commit on the execution's branch, unless nothing changed.
    async fn commit_step(
        &self,
        ctx: &Context<'_>,
        driver: Driver,
        commit: CommitInput,
        options: Option<WriteOptions>,
    ) -> Result<Committed> {
        Ok(session(ctx).commit_step(driver.parse()?, commit.try_into()?, write::options(options)?)?.into())
    }

    /// Records which input files were new, before the first step.
    async fn take_input(
        &self,
        ctx: &Context<'_>,
        driver: Driver,
        intake: Intake,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let (files, bytes) = (intake.files.unsigned()?, intake.bytes.unsigned()?);
        let intake = pipeline::Intake { files, bytes, list: intake.list.map(TryInto::try_into).transpose()? };
        Ok(session(ctx).take_input(driver.parse()?, intake, write::options(options)?)?.into())
    }

    /// Starts the run of the next step. `finishRun` ends it.
    async fn start_step(
        &self,
        ctx: &Context<'_>,
        driver: Driver,
        name: String,
        #[graphql(default)] command: Vec<String>,
        source: Option<Source>,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        let step = StepStart { name, command, source: source.map(TryInto::try_into).transpose()? };
        Ok(session(ctx).start_step(driver.parse()?, step, write::options(options)?)?.into())
    }

    /// Adds a confusion matrix to the evaluation that is under way.
    async fn record_confusion(
        &self,
        ctx: &Context<'_>,
        driver: Driver,
        confusion: Confusion,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let confusion = pipeline::Confusion { classes: confusion.classes, counts: confusion.counts };
        Ok(session(ctx).record_confusion(driver.parse()?, confusion, write::options(options)?)?.into())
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

    /// Ends an execution early. Unless it can be resumed, its data and models are discarded.
    async fn fail_execution(
        &self,
        ctx: &Context<'_>,
        execution: String,
        reason: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).fail_execution(execution.parse()?, reason, write::options(options)?)?.into())
    }

    /// Gives up an execution that failed, and deletes its data and models.
    async fn discard_execution(
        &self,
        ctx: &Context<'_>,
        execution: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).discard_execution(execution.parse()?, write::options(options)?)?.into())
    }
}
