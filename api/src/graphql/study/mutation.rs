//! Opening, editing and ending studies, and working from their top N.

use async_graphql::{Context, InputObject, Json, MaybeUndefined, Object, SimpleObject};
use graven_app::{Combination, Retraining, StudyEdit};
use graven_domain::declaration::{self, DEFAULT_TOP, Declaration, Settings, SpaceChoice};
use graven_domain::job::Job;
use graven_domain::prune::Pruner;
use graven_domain::run::Tags;
use graven_values::{Error, Params, Result, Space};

use super::{Objective, Queued, StopRules};
use crate::graphql::scalar::Long;
use crate::graphql::space::SpaceEditInput;
use crate::graphql::write::{self, Started, WriteOptions, Written};
use crate::graphql::{parse_some, session};

#[derive(InputObject)]
struct StudyInput {
    objectives: Vec<Objective>,
    /// A list of parameters, or the "NAME@VERSION" of a space.
    space: Json<SpaceChoice>,
    /// Among several, a bandit shares out the trials. The default is "auto".
    samplers: Option<Vec<String>>,
    seed: Option<Long>,
    /// `{kind: "median", min_step: 0}`, `{kind: "percentile", min_step: 0, percent: 25, peers: 5}`
    /// or `{kind: "halving", min_step: 1, reduction: 3}`.
    pruner: Option<Json<Pruner>>,
    stop: Option<StopRules>,
    #[graphql(default_with = "DEFAULT_TOP")]
    top: u32,
    /// After this many trials, only the best candidate model is tuned further.
    pick_after: Option<Long>,
    /// Commands, code and resources, as `Study.job` shows them.
    job: Option<Json<Job>>,
    /// A dataset version.
    data: Option<String>,
    /// A dataset version.
    validation: Option<String>,
    /// An earlier study to begin from.
    from_study: Option<String>,
}

impl TryFrom<StudyInput> for Declaration {
    type Error = Error;

    fn try_from(input: StudyInput) -> Result<Self> {
        let settings = Settings {
            samplers: input.samplers.unwrap_or(Settings::default().samplers),
            seed: input.seed.map(Long::unsigned).transpose()?,
            pruner: input.pruner.map(|pruner| pruner.0),
            stop: stop_rules(input.stop)?,
            top: input.top,
            pick_after: input.pick_after.map(Long::unsigned).transpose()?,
            job: input.job.map(|job| job.0),
        };
        let (objectives, from_study) =
            (input.objectives.into_iter().map(Into::into).collect(), parse_some(input.from_study)?);
        Ok(Self {
            objectives,
            space: input.space.0,
            settings,
            data: input.data,
            validation: input.validation,
            from_study,
        })
    }
}

fn stop_rules(given: Option<StopRules>) -> Result<declaration::StopRules> {
    let StopRules { trials, seconds, target } = given.unwrap_or_default();
    Ok(declaration::StopRules { trials: trials.map(Long::unsigned).transpose()?, seconds, target })
}

#[derive(InputObject)]
#[graphql(name = "StudyEdit")]
struct EditInput {
    space: Option<SpaceEditInput>,
    /// The parameters as a script now asks for them. What has not changed there keeps its edits.
    declare: Option<Json<Space>>,
    /// Keep only the candidate model of the best trial.
    #[graphql(default)]
    pick: bool,
    /// Narrow the space around the top N.
    #[graphql(default)]
    shrink: bool,
    /// Widen the bounds that the top N crowd.
    #[graphql(default)]
    expand: bool,
    /// The N of those, where it is not the study's top.
    n: Option<u32>,
    samplers: Option<Vec<String>>,
    seed: Option<Long>,
    /// As in `StudyInput`. Null ends the pruning.
    pruner: MaybeUndefined<Json<Pruner>>,
    stop: Option<StopRules>,
    top: Option<u32>,
}

#[derive(InputObject)]
struct RetrainInput {
    /// The dataset version to train on.
    data: String,
    n: Option<u32>,
    #[graphql(default = true)]
    from_weights: bool,
    /// The new study's name.
    name: Option<String>,
}

#[derive(SimpleObject)]
struct TrialQueued {
    position: Long,
    trial: Queued,
}

impl From<graven_app::Written<graven_domain::study::Queued>> for TrialQueued {
    fn from(written: graven_app::Written<graven_domain::study::Queued>) -> Self {
        Self { position: written.position.into(), trial: written.value.into() }
    }
}

#[derive(Default)]
pub struct StudyMutation;

#[Object]
impl StudyMutation {
    /// Creates the study, or goes on with the one of that name, taking over what changed since it was
    /// last opened. `execution` is the one whose training step it is.
    async fn open_study(
        &self,
        ctx: &Context<'_>,
        name: String,
        study: StudyInput,
        execution: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx)
            .open_study(name.parse()?, study.try_into()?, parse_some(execution)?, write::options(options)?)?
            .into())
    }

    /// Takes effect with the next trial. A changed space is a new version under the study's name.
    async fn edit_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        edit: EditInput,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let EditInput { space, declare, pick, shrink, expand, n, samplers, seed, pruner, stop, top } = edit;
        let edit = StudyEdit {
            space: space.unwrap_or_default().into(),
            declare: declare.map(|space| space.0),
            seed: seed.map(Long::unsigned).transpose()?,
            pruner: pruner.map_value(|pruner| pruner.0).into(),
            pick,
            shrink,
            expand,
            n,
            samplers,
            stop: stop_rules(stop)?,
            top,
        };
        Ok(session(ctx).edit_study(study.parse()?, edit, write::options(options)?)?.into())
    }

    /// Lays these over the tags that it has.
    async fn tag_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        tags: Json<Tags>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).tag_study(study.parse()?, tags.0, write::options(options)?)?.into())
    }

    /// Stops the trials that are running, too.
    async fn finish_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        reason: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).finish_study(study.parse()?, reason, write::options(options)?)?.into())
    }

    /// Lets workers take trials again, if there is more to do.
    async fn resume_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).resume_study(study.parse()?, write::options(options)?)?.into())
    }

    /// Queues `params`, or a saved combination with `params` laid over it.
    async fn enqueue_trial(
        &self,
        ctx: &Context<'_>,
        study: String,
        params: Option<Json<Params>>,
        combination: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<TrialQueued> {
        let combination = Combination {
            named: parse_some(combination)?,
            params: params.map(|params| params.0).unwrap_or_default(),
        };
        Ok(session(ctx).enqueue(study.parse()?, combination, write::options(options)?)?.into())
    }

    /// Queues the score-weighted average of the top `n`.
    async fn fuse_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        n: Option<u32>,
        options: Option<WriteOptions>,
    ) -> Result<TrialQueued> {
        Ok(session(ctx).fuse(study.parse()?, n, write::options(options)?)?.into())
    }

    /// Makes a study whose queue is the top N, on other training data and the same validation data.
    async fn retrain_study(
        &self,
        ctx: &Context<'_>,
        study: String,
        retrain: RetrainInput,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        let RetrainInput { data, n, from_weights, name } = retrain;
        let retraining = Retraining { data, n, from_weights, name: parse_some(name)? };
        Ok(session(ctx).retrain(study.parse()?, retraining, write::options(options)?)?.into())
    }
}
