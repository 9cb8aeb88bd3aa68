//! The model repository.

mod mutation;

use async_graphql::{Context, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::metric::Metrics;
use graven_projections::model::{ModelFilter, ModelView};
use graven_values::{Params, Result};

pub use self::mutation::ModelMutation;
use super::files::Files;
use super::list::{List, cost, list};
use super::pipeline::Execution;
use super::prediction::Prediction;
use super::run::{Run, Source};
use super::scalar::Time;
use super::search::{Search, search};
use super::study::Study;
use super::{parse_all, parse_some, session};

/// What a model of a table predicts, and from what.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "TableFactsInput")]
pub struct TableFacts {
    /// The BLAKE3 hash of the table's file.
    pub hash: String,
    pub target: String,
    pub task: String,
    /// The metric that it was tuned for.
    pub metric: String,
    pub columns: Vec<String>,
}

#[derive(SimpleObject)]
pub struct DataVersion {
    dataset: String,
    commit: String,
    tree: Files,
}

impl From<&graven_domain::model::DataVersion> for DataVersion {
    fn from(data: &graven_domain::model::DataVersion) -> Self {
        Self { dataset: data.dataset.to_string(), commit: data.commit.to_string(), tree: (&data.tree).into() }
    }
}

#[derive(SimpleObject)]
struct AliasMove {
    alias: String,
    from: Option<u32>,
    /// Null if the alias was removed.
    to: Option<u32>,
    reason: Option<String>,
    time: Time,
    actor: String,
}

/// Only an admin moves it, and only to a version that passed a gate.
#[derive(SimpleObject)]
struct ProtectedAlias {
    /// Null if it is protected for all models.
    model: Option<String>,
    alias: String,
}

pub struct Model(pub ModelView);

/// One version of a model.
#[Object]
impl Model {
    pub async fn id(&self) -> ID {
        format!("model/{}@{}", self.0.name, self.0.version).into()
    }

    /// NAME@VERSION.
    async fn key(&self) -> String {
        format!("{}@{}", self.0.name, self.0.version)
    }

    async fn name(&self) -> &str {
        &self.0.name
    }

    async fn version(&self) -> u32 {
        self.0.version
    }

    async fn created(&self) -> Time {
        Time(self.0.created)
    }

    async fn actor(&self) -> &str {
        &self.0.actor
    }

    async fn files(&self) -> Files {
        (&self.0.model.files).into()
    }

    /// The model that the evaluation tested, where this one is a refit of it.
    async fn derived_from(&self) -> Option<Files> {
        self.0.model.derived_from.as_ref().map(Files::from)
    }

    async fn trained_on(&self) -> Option<DataVersion> {
        self.0.model.trained_on.as_ref().map(DataVersion::from)
    }

    /// The commit on main that took in the training data.
    async fn merged_as(&self) -> Option<String> {
        self.0.model.merged_as.map(|id| id.to_string())
    }

    async fn evaluation_data(&self) -> Option<Files> {
        self.0.model.evaluation_data.as_ref().map(Files::from)
    }

    async fn metrics(&self) -> Json<&Metrics> {
        Json(&self.0.model.metrics)
    }

    /// Its trial's parameters, and whatever users added.
    async fn metadata(&self) -> Json<&Params> {
        Json(&self.0.model.metadata)
    }

    async fn tags(&self) -> Vec<&str> {
        self.0.model.tags.iter().map(|tag| &**tag).collect()
    }

    async fn aliases(&self) -> Vec<&str> {
        self.0.aliases.iter().map(|alias| &**alias).collect()
    }

    /// Every move of an alias of this name, among all of its versions.
    async fn alias_history(&self, ctx: &Context<'_>) -> Result<Vec<AliasMove>> {
        let moves = session(ctx).read(|db| db.alias_moves(&self.0.name))?.into_iter().map(|one| AliasMove {
            alias: one.alias.to_string(),
            from: one.from,
            to: one.to,
            reason: one.reason,
            time: Time(one.time),
            actor: one.actor,
        });
        Ok(moves.collect())
    }

    /// Its runs of `graven predict`, and its batch jobs.
    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn predictions(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Prediction>> {
        list(ctx, (first, after, reverse), Prediction::from, |slice| {
            session(ctx).read(|db| db.predictions(&self.0.name, self.0.version, slice))
        })
    }

    /// The code that trained it.
    async fn source(&self) -> Option<Source> {
        self.0.model.setup.source.as_ref().map(Source::from)
    }

    /// The model whose weights it began from.
    async fn warm_start(&self) -> Option<&str> {
        self.0.model.setup.warm_start.as_deref()
    }

    async fn table(&self) -> Option<TableFacts> {
        let graven_domain::model::TableFacts { hash, target, task, metric, columns } =
            self.0.model.table.clone()?;
        Some(TableFacts { hash: hash.to_string(), target, task, metric, columns })
    }

    async fn run(&self, ctx: &Context<'_>) -> Result<Option<Run>> {
        self.0.model.run.map(|id| session(ctx).run(id).map(Run)).transpose()
    }

    async fn study(&self, ctx: &Context<'_>) -> Result<Option<Study>> {
        self.0.model.study.as_ref().map(|name| session(ctx).study(name).map(Study)).transpose()
    }

    async fn execution(&self, ctx: &Context<'_>) -> Result<Option<Execution>> {
        self.0.model.execution.map(|id| session(ctx).execution(id).and_then(Execution::new)).transpose()
    }
}

#[derive(Default, InputObject)]
#[graphql(name = "ModelFilter")]
struct Filter {
    name: Option<String>,
    /// Each word must be in the name, a tag, an alias or the metadata.
    #[graphql(default)]
    text: String,
    #[graphql(default)]
    tags: Vec<String>,
}

#[derive(Default)]
pub struct ModelQuery;

#[Object]
impl ModelQuery {
    /// `key` is NAME@VERSION, NAME@ALIAS, or NAME: its production alias, else its newest version.
    async fn model(&self, ctx: &Context<'_>, key: String) -> Result<Model> {
        session(ctx).model(&key.parse()?).map(Model)
    }

    async fn protected_aliases(&self, ctx: &Context<'_>) -> Result<Vec<ProtectedAlias>> {
        let rules = session(ctx).read(|db| db.protection())?.rules.into_iter().map(|rule| ProtectedAlias {
            model: rule.model.map(|name| name.to_string()),
            alias: rule.alias.to_string(),
        });
        Ok(rules.collect())
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn models(
        &self,
        ctx: &Context<'_>,
        filter: Option<Filter>,
        #[graphql(name = "search")] wanted: Option<Search>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Model>> {
        let Filter { name, text, tags } = filter.unwrap_or_default();
        let filter =
            ModelFilter { name: parse_some(name)?, text, tags: parse_all(&tags)?, search: search(wanted)? };
        list(ctx, (first, after, reverse), Model, |slice| session(ctx).read(|db| db.models(&filter, slice)))
    }
}
