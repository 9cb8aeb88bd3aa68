//! Adding models, and naming and describing their versions.

use async_graphql::{Context, InputObject, Json, Object};
use graven_domain::metric::Metrics;
use graven_domain::model::{Description, ModelVersion, PRODUCTION};
use graven_domain::protection::Rule;
use graven_values::{Params, Result};

use crate::graphql::files::Files;
use crate::graphql::write::{self, Started, WriteOptions, Written};
use crate::graphql::{parse_all, parse_some, session};

#[derive(InputObject)]
struct ModelInput {
    /// In packs that hold nothing else.
    files: Files,
    metrics: Option<Json<Metrics>>,
    metadata: Option<Json<Params>>,
    #[graphql(default)]
    tags: Vec<String>,
    /// The script's run that made it, whose parameters and last metrics it takes.
    run: Option<String>,
    /// The dataset version that it was trained on.
    data: Option<String>,
}

#[derive(InputObject)]
#[graphql(name = "Description")]
struct DescriptionInput {
    #[graphql(default)]
    add_tags: Vec<String>,
    #[graphql(default)]
    remove_tags: Vec<String>,
    /// Laid over the metadata that it has.
    metadata: Option<Json<Params>>,
}

#[derive(Default)]
pub struct ModelMutation;

#[Object]
impl ModelMutation {
    /// Registers a model that was made elsewhere.
    async fn add_model(
        &self,
        ctx: &Context<'_>,
        name: String,
        model: ModelInput,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        let (metrics, metadata) = (model.metrics.unwrap_or_default().0, model.metadata.unwrap_or_default().0);
        let version = ModelVersion {
            run: parse_some(model.run)?,
            metrics,
            metadata,
            tags: parse_all(&model.tags)?,
            ..ModelVersion::of(model.files.try_into()?)
        };
        Ok(session(ctx).add_model(name.parse()?, version, model.data, write::options(options)?)?.into())
    }

    /// A version that has ever had an alias keeps its files.
    async fn set_alias(
        &self,
        ctx: &Context<'_>,
        model: String,
        alias: String,
        reason: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).set_alias(model.parse()?, alias.parse()?, reason, write::options(options)?)?.into())
    }

    /// Checks that the version loads, and points the alias at it. The key is its NAME@VERSION. An ONNX
    /// model needs the run role.
    async fn deploy_model(
        &self,
        ctx: &Context<'_>,
        model: String,
        #[graphql(default_with = "PRODUCTION.to_owned()")] alias: String,
        reason: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        Ok(session(ctx).deploy(&model.parse()?, alias.parse()?, reason, write::options(options)?)?.into())
    }

    /// Deploys the version that the alias named before. The key is its NAME@VERSION.
    async fn roll_back_model(
        &self,
        ctx: &Context<'_>,
        name: String,
        #[graphql(default_with = "PRODUCTION.to_owned()")] alias: String,
        reason: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Started> {
        Ok(session(ctx).roll_back(name.parse()?, alias.parse()?, reason, write::options(options)?)?.into())
    }

    async fn remove_alias(
        &self,
        ctx: &Context<'_>,
        model: String,
        alias: String,
        reason: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx)
            .remove_alias(model.parse()?, alias.parse()?, reason, write::options(options)?)?
            .into())
    }

    /// Makes or lifts a rule, for one model's name or for all. Needs the admin role.
    async fn protect_alias(
        &self,
        ctx: &Context<'_>,
        model: Option<String>,
        alias: String,
        #[graphql(default = true)] on: bool,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let rule = Rule { model: parse_some(model)?, alias: alias.parse()? };
        Ok(session(ctx).protect_alias(rule, on, write::options(options)?)?.into())
    }

    async fn describe_model(
        &self,
        ctx: &Context<'_>,
        model: String,
        change: DescriptionInput,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let (add_tags, remove_tags) = (parse_all(&change.add_tags)?, parse_all(&change.remove_tags)?);
        let change = Description { add_tags, remove_tags, metadata: change.metadata.unwrap_or_default().0 };
        Ok(session(ctx).describe_model(model.parse()?, change, write::options(options)?)?.into())
    }
}
