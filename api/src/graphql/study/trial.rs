//! How a worker gets its trials.

use async_graphql::{Context, Enum, InputObject, Json, Object, SimpleObject};
use graven_app::{Next, Offer, TrialRequest};
use graven_domain::job::WarmStart;
use graven_values::{Params, Result};

use crate::graphql::run::{Script, Source};
use crate::graphql::scalar::Long;
use crate::graphql::write::{self, WriteOptions, Written};
use crate::graphql::{parse_some, session};

#[derive(Default, InputObject)]
#[graphql(name = "TrialRequest")]
struct RequestInput {
    /// Use these parameters, and no sampler.
    params: Option<Json<Params>>,
    offer: Option<OfferInput>,
    /// Take only a queued or lost trial, even from a study that has finished.
    #[graphql(default)]
    queued_only: bool,
    /// The worker has no room for a trial now, and asks only whether the study is done.
    #[graphql(default)]
    busy: bool,
    /// The root of the source that will run, as `storeSource` stored it.
    source: Option<String>,
    #[graphql(default)]
    blank: Blank,
    script: Option<Script>,
    /// For a script's trial: `"best"`, or `{model: "NAME@VERSION"}`.
    warm_start: Option<Json<WarmStart>>,
}

/// When a script takes a trial with no parameters, and chooses them as it goes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_app::Blank")]
enum Blank {
    #[default]
    Never,
    IfExhausted,
    Always,
}

/// A point from the user's own sampler.
#[derive(InputObject)]
#[graphql(name = "Offer")]
struct OfferInput {
    params: Json<Params>,
    /// The version up to which that sampler had read the study's stream.
    seen: Long,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(name = "Next")]
enum NextKind {
    Run,
    /// Ask again shortly.
    Wait,
    /// It is the turn of the user's own sampler: ask again with its offer.
    NeedsOffer,
    Done,
}

#[derive(SimpleObject)]
struct TrialStarted {
    position: Long,
    next: NextKind,
    /// Present if `next` is RUN.
    trial: Option<Trial>,
}

#[derive(SimpleObject)]
struct Trial {
    run: String,
    number: Long,
    attempt: u32,
    params: Json<Params>,
    /// The model to begin from.
    warm_start: Option<String>,
    /// Whether its parameters were queued or tried before, and not just sampled.
    fixed: bool,
}

#[derive(Default)]
pub struct TrialMutation;

#[Object]
impl TrialMutation {
    /// Starts a trial under a worker's lease: a lost one, else a queued one, else the sampler's choice.
    async fn start_trial(
        &self,
        ctx: &Context<'_>,
        study: String,
        worker: String,
        request: Option<RequestInput>,
        options: Option<WriteOptions>,
    ) -> Result<TrialStarted> {
        let RequestInput { params, offer, queued_only, busy, source, blank, script, warm_start } =
            request.unwrap_or_default();
        let offer = offer
            .map(|offer| offer.seen.unsigned().map(|seen| Offer { params: offer.params.0, seen }))
            .transpose()?;
        let (study, worker, given, source) =
            (study.parse()?, worker.parse()?, params.map(|params| params.0), parse_some(source)?);
        let (blank, script, warm_start) =
            (blank.into(), script.map(Into::into), warm_start.map(|start| start.0));
        let request = TrialRequest {
            study,
            worker,
            given,
            offer,
            queued_only,
            busy,
            source,
            blank,
            script,
            warm_start,
        };
        let written = session(ctx).start_trial(request, write::options(options)?)?;
        let (next, trial) = match written.value {
            Next::Run(graven_app::Trial { run, number, attempt, params, warm_start, fixed }) => {
                let trial = Trial {
                    run: run.to_string(),
                    number: number.into(),
                    attempt,
                    params: Json(params),
                    warm_start,
                    fixed,
                };
                (NextKind::Run, Some(trial))
            }
            Next::Wait => (NextKind::Wait, None),
            Next::NeedsOffer => (NextKind::NeedsOffer, None),
            Next::Done => (NextKind::Done, None),
        };
        Ok(TrialStarted { position: written.position.into(), next, trial })
    }

    async fn store_source(
        &self,
        ctx: &Context<'_>,
        study: String,
        source: Source,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).store_source(study.parse()?, source.try_into()?, write::options(options)?)?.into())
    }
}
