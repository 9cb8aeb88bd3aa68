//! What a worker says about its run.

use async_graphql::{Context, InputObject, Object, SimpleObject};
use graven_domain::Position;
use graven_domain::run::Outcome;
use graven_values::{Error, Result, RunId};

use super::process::Process;
use super::{RunStatus, Segment};
use crate::graphql::files::Files;
use crate::graphql::scalar::Long;
use crate::graphql::session;
use crate::graphql::write::{self, WriteOptions};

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
    process: Option<Process>,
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
        let (files, process) =
            (end.files.map(TryInto::try_into).transpose()?, end.process.map(TryInto::try_into).transpose()?);
        Ok(Self { outcome, segments: segments(end.segments), files, process })
    }
}

fn segments(given: Vec<Segment>) -> Vec<graven_domain::metric::Segment> {
    let convert = |Segment { key, steps, values }| graven_domain::metric::Segment {
        key,
        steps: steps.into_iter().map(|step| step.0).collect(),
        values: values.into_iter().map(|value| value.0).collect(),
    };
    given.into_iter().map(convert).collect()
}

struct Reported {
    run: RunId,
    position: Position,
}

#[Object]
impl Reported {
    async fn position(&self) -> Long {
        self.position.into()
    }

    /// Whether the study's pruner would end the trial now.
    async fn prune(&self, ctx: &Context<'_>) -> Result<bool> {
        session(ctx).should_prune(self.run, Position(self.position.0.saturating_sub(1)))
    }
}

#[derive(SimpleObject)]
struct RunFinished {
    position: Long,
    /// As it was recorded: a trial with no finite value for an objective has failed.
    status: RunStatus,
    reason: Option<String>,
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
    ) -> Result<Reported> {
        let run = run.parse()?;
        Ok(Reported {
            run,
            position: session(ctx).report_metrics(run, attempt, segments(given), write::options(options)?)?,
        })
    }

    /// Says whether the attempt still counts, and notes the end of its output so far. Writes no event.
    async fn check_in(
        &self,
        ctx: &Context<'_>,
        run: String,
        attempt: u32,
        output: Option<String>,
    ) -> Result<bool> {
        session(ctx).check_in(run.parse()?, attempt, output.as_deref())
    }

    /// A trial's files are kept only if it enters the top N. A step's end moves its execution on: one
    /// that fails ends it, and one that misses its gate discards it.
    async fn finish_run(
        &self,
        ctx: &Context<'_>,
        run: String,
        attempt: u32,
        end: RunEnd,
        options: Option<WriteOptions>,
    ) -> Result<RunFinished> {
        let written =
            session(ctx).finish_run(run.parse()?, attempt, end.try_into()?, write::options(options)?)?;
        let (status, reason) = (written.value.status().into(), written.value.reason().map(str::to_owned));
        Ok(RunFinished { position: written.position.into(), status, reason })
    }
}
