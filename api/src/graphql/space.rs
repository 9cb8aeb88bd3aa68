//! Named spaces.

use async_graphql::{Context, ID, InputObject, Json, Object, SimpleObject};
use graven_app::SpaceEdit;
use graven_projections::space::SpaceView;
use graven_values::{Parameter, Params, Result};

use super::list::{List, cost, list};
use super::scalar::{Long, Time};
use super::write::{self, WriteOptions};
use super::{parse_some, session};

pub struct Space(pub SpaceView);

/// One version of a search space.
#[Object]
impl Space {
    pub async fn id(&self) -> ID {
        format!("space/{}@{}", self.0.space.name, self.0.space.version).into()
    }

    async fn name(&self) -> &str {
        &self.0.space.name
    }

    async fn version(&self) -> u32 {
        self.0.space.version
    }

    /// A list such as `[{name: "lr", type: "float", min: 0.001, max: 1, log: true}]`.
    async fn parameters(&self) -> Json<&graven_values::Space> {
        Json(&self.0.space.space)
    }

    /// How this version came about.
    async fn reason(&self) -> &str {
        &self.0.reason
    }

    async fn created(&self) -> Time {
        Time(self.0.created)
    }

    /// Those written by hand, for any version.
    async fn combinations(&self, ctx: &Context<'_>) -> Result<Vec<Combination>> {
        let saved = session(ctx).read(|db| db.combinations(&self.0.space.name))?;
        Ok(saved
            .into_iter()
            .map(|one| Combination { name: one.name.to_string(), params: Json(one.params) })
            .collect())
    }
}

#[derive(SimpleObject)]
struct Combination {
    name: String,
    params: Json<Params>,
}

#[derive(Default, InputObject)]
#[graphql(name = "SpaceEdit")]
pub struct SpaceEditInput {
    /// New parameters, or new ranges for ones that are there.
    #[graphql(default)]
    set: Vec<Json<Parameter>>,
    #[graphql(default)]
    remove: Vec<String>,
}

impl From<SpaceEditInput> for SpaceEdit {
    fn from(edit: SpaceEditInput) -> Self {
        Self { set: edit.set.into_iter().map(|parameter| parameter.0).collect(), remove: edit.remove }
    }
}

#[derive(SimpleObject)]
struct SpaceWritten {
    position: Long,
    /// The newest version afterwards.
    space: Space,
}

impl From<graven_app::Written<SpaceView>> for SpaceWritten {
    fn from(written: graven_app::Written<SpaceView>) -> Self {
        Self { position: written.position.into(), space: Space(written.value) }
    }
}

#[derive(Default)]
pub struct SpaceQuery;

#[Object]
impl SpaceQuery {
    /// `key` is NAME@VERSION, or NAME for the newest.
    async fn space(&self, ctx: &Context<'_>, key: String) -> Result<Space> {
        session(ctx).space(&key).map(Space)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn spaces(
        &self,
        ctx: &Context<'_>,
        name: Option<String>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Space>> {
        let name = parse_some(name)?;
        list(ctx, (first, after, reverse), Space, |slice| {
            session(ctx).read(|db| db.spaces(name.as_ref(), slice))
        })
    }
}

#[derive(Default)]
pub struct SpaceMutation;

#[Object]
impl SpaceMutation {
    /// Makes a new version, unless the newest is the same.
    async fn define_space(
        &self,
        ctx: &Context<'_>,
        name: String,
        parameters: Json<graven_values::Space>,
        options: Option<WriteOptions>,
    ) -> Result<SpaceWritten> {
        Ok(session(ctx).define_space(name.parse()?, parameters.0, write::options(options)?)?.into())
    }

    async fn edit_space(
        &self,
        ctx: &Context<'_>,
        name: String,
        edit: SpaceEditInput,
        options: Option<WriteOptions>,
    ) -> Result<SpaceWritten> {
        Ok(session(ctx).edit_space(name.parse()?, edit.into(), write::options(options)?)?.into())
    }

    /// `space` is NAME or NAME@VERSION. Values that are not given stay as the combination had them.
    async fn save_combination(
        &self,
        ctx: &Context<'_>,
        space: String,
        name: String,
        params: Json<Params>,
        options: Option<WriteOptions>,
    ) -> Result<SpaceWritten> {
        Ok(session(ctx).save_combination(&space, name.parse()?, params.0, write::options(options)?)?.into())
    }
}
