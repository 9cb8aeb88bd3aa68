//! The model repository.

use async_graphql::{Context, ID, InputObject, Json, Object, SimpleObject};
use graven_domain::metric::Metrics;
use graven_projections::model::ModelView;
use graven_values::Result;

use super::files::Files;
use super::list::{List, cost, list};
use super::pipeline::Execution;
use super::run::Run;
use super::scalar::Time;
use super::study::Study;
use super::{parse_some, session};

/// What a model of a table predicts, and from what.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "TableFactsInput")]
pub struct TableFacts {
    pub target: String,
    pub task: String,
    /// The metric that it was tuned for.
    pub metric: String,
    pub columns: Vec<String>,
}

#[derive(SimpleObject)]
struct DataVersion {
    dataset: String,
    commit: String,
    tree: Files,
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
        let data = self.0.model.trained_on.as_ref()?;
        Some(DataVersion {
            dataset: data.dataset.to_string(),
            commit: data.commit.to_string(),
            tree: (&data.tree).into(),
        })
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

    async fn table(&self) -> Option<TableFacts> {
        let graven_domain::model::TableFacts { target, task, metric, columns } =
            self.0.model.table.clone()?;
        Some(TableFacts { target, task, metric, columns })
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

#[derive(Default)]
pub struct ModelQuery;

#[Object]
impl ModelQuery {
    /// `key` is NAME@VERSION, or NAME for the version in use.
    async fn model(&self, ctx: &Context<'_>, key: String) -> Result<Model> {
        session(ctx).model(&key.parse()?).map(Model)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn models(
        &self,
        ctx: &Context<'_>,
        name: Option<String>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Model>> {
        let name = parse_some(name)?;
        list(ctx, (first, after, reverse), Model, |slice| {
            session(ctx).read(|db| db.models(name.as_ref(), slice))
        })
    }
}
