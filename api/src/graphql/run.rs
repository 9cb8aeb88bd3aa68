//! Runs and their metrics.

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::metric::Metrics;
use graven_domain::run::{Outcome, Subject};
use graven_projections::run::{RunFilter, RunView};
use graven_values::{Error, Params, Result};

use super::files::Files;
use super::list::{List, cost, list};
use super::model::Model;
use super::pipeline::Execution;
use super::scalar::{Long, Real, Time};
use super::study::Study;
use super::write::{self, WriteOptions, Written};
use super::{parse_some, session};

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_domain::run::RunStatus")]
pub enum RunStatus {
    Running,
    /// Its worker was lost, and it waits for another.
    Waiting,
    Completed,
    Pruned,
    Failed,
    Stopped,
}

/// Points of one metric, in the order in which they were reported.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "SegmentInput")]
struct Segment {
    key: String,
    steps: Vec<Long>,
    values: Vec<Real>,
}

#[derive(SimpleObject)]
struct MetricSummary {
    key: String,
    last: Real,
    step: Long,
    min: Real,
    max: Real,
    count: Long,
}

fn segments(given: Vec<Segment>) -> Vec<graven_domain::metric::Segment> {
    let convert = |Segment { key, steps, values }| graven_domain::metric::Segment {
        key,
        steps: steps.into_iter().map(|step| step.0).collect(),
        values: values.into_iter().map(|value| value.0).collect(),
    };
    given.into_iter().map(convert).collect()
}

pub struct Run(pub RunView);

/// One unit of work: a trial of a study, or a step of an execution.
#[Object]
impl Run {
    pub async fn id(&self) -> ID {
        format!("run/{}", self.0.id).into()
    }

    /// What commands and mutations call it.
    async fn key(&self) -> String {
        self.0.id.to_string()
    }

    async fn status(&self) -> RunStatus {
        self.0.status.into()
    }

    /// Why it failed or was stopped.
    async fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    async fn attempt(&self) -> u32 {
        self.0.attempt
    }

    async fn params(&self) -> Json<&Params> {
        Json(&self.0.params)
    }

    async fn started(&self) -> Time {
        Time(self.0.started)
    }

    async fn ended(&self) -> Option<Time> {
        self.0.ended.map(Time)
    }

    /// The last value of each metric, by name.
    async fn metrics(&self) -> Json<Metrics> {
        Json(self.0.metrics.iter().map(|(key, summary)| (key.clone(), summary.last)).collect())
    }

    async fn summaries(&self) -> Vec<MetricSummary> {
        let summaries = self.0.metrics.iter().map(|(key, summary)| MetricSummary {
            key: key.clone(),
            last: Real(summary.last),
            step: Long(summary.step),
            min: Real(summary.min),
            max: Real(summary.max),
            count: summary.count.into(),
        });
        summaries.collect()
    }

    /// Every point of one metric, from the latest attempt.
    async fn series(&self, ctx: &Context<'_>, key: String) -> Result<Segment> {
        let series = session(ctx).read(|db| db.series(self.0.id, &key))?;
        let (steps, values) = (series.steps.into_iter().map(Long), series.values.into_iter().map(Real));
        Ok(Segment { key, steps: steps.collect(), values: values.collect() })
    }

    async fn study(&self, ctx: &Context<'_>) -> Result<Option<Study>> {
        self.trial().map(|(study, ..)| session(ctx).study(study).map(Study)).transpose()
    }

    /// A trial's number in its study, from 0.
    async fn number(&self) -> Option<Long> {
        self.trial().map(|(_, number, _)| number.into())
    }

    /// What chose a trial's parameters.
    async fn sampler(&self) -> Option<&str> {
        self.trial().map(|(.., sampler)| sampler)
    }

    async fn execution(&self, ctx: &Context<'_>) -> Result<Option<Execution>> {
        let Subject::Step { execution, .. } = self.0.subject else { return Ok(None) };
        session(ctx).execution(execution).and_then(Execution::new).map(Some)
    }

    /// The model files that it left, while they are kept.
    async fn files(&self) -> Option<Files> {
        self.0.files.as_ref().map(Files::from)
    }

    /// The model version that those files were registered as.
    async fn model(&self, ctx: &Context<'_>) -> Result<Option<Model>> {
        Ok(session(ctx).read(|db| db.model_of(self.0.id))?.map(Model))
    }
}

impl Run {
    pub fn trial(&self) -> Option<(&graven_values::Name, u64, &str)> {
        match &self.0.subject {
            Subject::Trial { study, number, sampler } => Some((study, *number, sampler)),
            Subject::Step { .. } => None,
        }
    }
}

#[derive(Default, InputObject)]
#[graphql(name = "RunFilter")]
struct Filter {
    study: Option<String>,
    execution: Option<String>,
    status: Option<RunStatus>,
}

#[derive(Default)]
pub struct RunQuery;

#[Object]
impl RunQuery {
    async fn run(&self, ctx: &Context<'_>, key: String) -> Result<Run> {
        session(ctx).run(key.parse()?).map(Run)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn runs(
        &self,
        ctx: &Context<'_>,
        filter: Option<Filter>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Run>> {
        let Filter { study, execution, status } = filter.unwrap_or_default();
        let filter = RunFilter {
            study: parse_some(study)?,
            execution: parse_some(execution)?,
            status: status.map(Into::into),
        };
        list(ctx, (first, after, reverse), Run, |slice| session(ctx).runs(&filter, slice))
    }
}

#[derive(InputObject)]
struct RunEnd {
    /// COMPLETED, PRUNED, FAILED or STOPPED.
    status: RunStatus,
    reason: Option<String>,
    /// The last reports, if they have not been sent.
    #[graphql(default)]
    segments: Vec<Segment>,
    /// The model that it left, in packs that hold nothing else.
    files: Option<Files>,
}

impl TryFrom<RunEnd> for graven_app::RunEnd {
    type Error = Error;

    fn try_from(end: RunEnd) -> Result<Self> {
        let reason = end.reason.unwrap_or_else(|| "no reason was given".to_owned());
        let outcome = match end.status {
            RunStatus::Completed => Outcome::Completed,
            RunStatus::Pruned => Outcome::Pruned,
            RunStatus::Failed => Outcome::Failed { reason },
            RunStatus::Stopped => Outcome::Stopped { reason },
            RunStatus::Running | RunStatus::Waiting => {
                return Err(Error::invalid("a run cannot end as RUNNING or WAITING"));
            }
        };
        Ok(Self {
            outcome,
            segments: segments(end.segments),
            files: end.files.map(TryInto::try_into).transpose()?,
        })
    }
}

#[derive(Default)]
pub struct RunMutation;

#[Object]
impl RunMutation {
    /// Refused with LEASE_LOST if `attempt` was given up.
    async fn report_metrics(
        &self,
        ctx: &Context<'_>,
        run: String,
        attempt: u32,
        #[graphql(name = "segments")] given: Vec<Segment>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx)
            .report_metrics(run.parse()?, attempt, segments(given), write::options(options)?)?
            .into())
    }

    /// A step's end moves its execution on: one that fails, or misses its gate, discards the branch.
    async fn finish_run(
        &self,
        ctx: &Context<'_>,
        run: String,
        attempt: u32,
        end: RunEnd,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).finish_run(run.parse()?, attempt, end.try_into()?, write::options(options)?)?.into())
    }
}
