//! How a model came to be, and what was built from data.

use async_graphql::{Context, Json, Object, SimpleObject};
use graven_domain::story::Node;
use graven_values::Result;

use super::scalar::Long;
use super::session;

#[derive(SimpleObject)]
struct Story {
    /// Nodes of `kind`, `name`, `position`, `time`, `actor`, `facts` and `children`.
    tree: Json<Node>,
    /// The events that it rests on, in order. With their proofs, anyone can tell it again.
    positions: Vec<Long>,
}

impl From<graven_domain::story::Story> for Story {
    fn from(story: graven_domain::story::Story) -> Self {
        Self { tree: Json(story.tree), positions: story.positions.into_iter().map(Long::from).collect() }
    }
}

#[derive(Default)]
pub struct StoryQuery;

#[Object]
impl StoryQuery {
    /// How a model came to be. `model` is NAME@VERSION, NAME@ALIAS or NAME.
    #[graphql(complexity = 50_000)]
    async fn story(&self, ctx: &Context<'_>, model: String) -> Result<Story> {
        session(ctx).story(&model.parse()?).map(Story::from)
    }

    /// The models, studies and executions that were built from a dataset version.
    #[graphql(complexity = 100_000)]
    async fn built_from(&self, ctx: &Context<'_>, version: String) -> Result<Story> {
        session(ctx).built_from(&version.parse()?).map(Story::from)
    }
}
