//! Runs and their metrics.

mod mutation;
mod process;
mod script;

use async_graphql::{Context, Enum, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::Position;
use graven_domain::metric::Metrics;
use graven_domain::run::{Subject, Tags};
use graven_projections::run::{RunFilter, RunView};
use graven_values::{Params, Result};

pub use self::mutation::RunMutation;
use self::process::Process;
pub use self::process::Source;
use self::script::Attachment;
pub use self::script::{Script, ScriptMutation};
use super::files::Files;
use super::list::{List, cost, list};
use super::model::Model;
use super::pipeline::Execution;
use super::scalar::{Long, Real, Time};
use super::search::{Search, search};
use super::study::Study;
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

pub struct Run(pub RunView);

/// One unit of work: a trial of a study, a step of an execution, or what a script keeps of itself.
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

    /// Why it failed, was stopped or waits.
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
        Json(self.0.last_values())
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

    /// A step's name.
    async fn step(&self) -> Option<&str> {
        let Subject::Step { name, .. } = &self.0.subject else { return None };
        Some(name)
    }

    /// What a script called its run.
    async fn name(&self) -> Option<&str> {
        let Subject::Script { name } = &self.0.subject else { return None };
        Some(name)
    }

    async fn tags(&self) -> Json<&Tags> {
        Json(&self.0.tags)
    }

    /// The program that it was part of, where graven did not start it.
    async fn script(&self) -> Option<Script> {
        self.0.setup.script.clone().map(Script::from)
    }

    /// The files and folders that were logged to it, by path.
    async fn attachments(&self, ctx: &Context<'_>) -> Result<Vec<Attachment>> {
        Ok(session(ctx).attachments(self.0.id)?.iter().map(Attachment::from).collect())
    }

    /// Whether its study's pruner would end the trial, for what it reported after a position of the log.
    async fn prune(&self, ctx: &Context<'_>, after: Long) -> Result<bool> {
        session(ctx).should_prune(self.0.id, Position(after.unsigned()?))
    }

    /// The code that ran.
    async fn source(&self) -> Option<Source> {
        self.0.setup.source.as_ref().map(Source::from)
    }

    /// The model that it began from.
    async fn warm_start(&self) -> Option<&str> {
        self.0.setup.warm_start.as_deref()
    }

    async fn process(&self) -> Option<Process> {
        self.0.process.as_ref().map(Process::from)
    }

    /// What it printed. While it runs, or if it was cut off, only the end of that.
    #[graphql(complexity = 5_000)]
    async fn output(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(String::from_utf8_lossy(&session(ctx).output(&self.0)?).into_owned())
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
            Subject::Step { .. } | Subject::Script { .. } => None,
        }
    }
}

#[derive(Default, InputObject)]
#[graphql(name = "RunFilter")]
struct Filter {
    study: Option<String>,
    execution: Option<String>,
    status: Option<RunStatus>,
    /// What a script called its runs.
    name: Option<String>,
    /// Trials of every study that has used this space.
    space: Option<String>,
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
        #[graphql(name = "search")] wanted: Option<Search>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Run>> {
        let Filter { study, execution, status, name, space } = filter.unwrap_or_default();
        let (study, execution, space) = (parse_some(study)?, parse_some(execution)?, parse_some(space)?);
        let filter = RunFilter {
            study,
            execution,
            status: status.map(Into::into),
            name: parse_some(name)?,
            space,
            search: search(wanted)?,
        };
        list(ctx, (first, after, reverse), Run, |slice| session(ctx).runs(&filter, slice))
    }
}
