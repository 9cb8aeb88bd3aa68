//! The learnware market: its islands and learnwares. A `market` token may use all of it but the admin's part.

mod mutation;
mod query;

use async_graphql::{Context, Enum, ID, Json, Object};
use graven_domain::market::Packed;
use graven_domain::metric::Metrics;
use graven_projections::market::{IslandView, LearnwareView};
use graven_values::{Layout, Result};

pub use self::mutation::MarketMutation;
pub use self::query::MarketQuery;
use super::files::Files;
use super::scalar::{Long, Time};
use super::session;

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_domain::market::learnware::Format")]
enum ModelFormat {
    Graven,
    Onnx,
    Lightgbm,
    /// It runs a command of its owner's, so only where a user has agreed to that.
    Command,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "graven_domain::market::tags::Level")]
enum TagLevel {
    Business,
    Task,
    DataType,
    ModelType,
    ModelSize,
}

fn texts<T: ToString>(all: impl IntoIterator<Item = T>) -> Vec<String> {
    all.into_iter().map(|one| one.to_string()).collect()
}

pub struct Island(pub IslandView);

/// The learnwares of one task, and how their sketches are made.
#[Object]
impl Island {
    pub async fn id(&self) -> ID {
        format!("island/{}", self.0.id).into()
    }

    async fn key(&self) -> String {
        self.0.id.to_string()
    }

    /// Its features and its target, each with the map that turns it into numbers.
    async fn layout(&self) -> Json<&Layout> {
        Json(&self.0.layout)
    }

    /// As clients read it.
    async fn scale(&self) -> String {
        self.0.scale.to_string()
    }

    /// The scale and the kernel, for people.
    async fn scaling(&self) -> Result<Json<serde_json::Value>> {
        Ok(Json(self.0.scale()?.to_json(&self.0.layout)))
    }

    /// Its founder's tags of what the data is about.
    async fn topics(&self) -> Vec<String> {
        texts(&self.0.topics)
    }

    /// What a model's scores must meet.
    async fn require(&self) -> Vec<String> {
        texts(&self.0.require)
    }

    /// How many learnwares searches find on it.
    async fn members(&self) -> Long {
        self.0.members.into()
    }

    async fn founded(&self) -> Time {
        Time(self.0.founded)
    }
}

pub struct Learnware(pub LearnwareView);

/// A model with its specification.
#[Object]
impl Learnware {
    pub async fn id(&self) -> ID {
        format!("learnware/{}", self.0.id).into()
    }

    /// The start of the root hash of its files.
    async fn key(&self) -> String {
        self.0.id.to_string()
    }

    async fn island(&self, ctx: &Context<'_>) -> Result<Option<Island>> {
        self.0.island.map(|id| session(ctx).island(id).map(Island)).transpose()
    }

    /// NAME@VERSION, as it is known at its owner's.
    async fn model(&self) -> &str {
        &self.0.listing.model
    }

    async fn version(&self) -> u32 {
        self.0.version
    }

    async fn description(&self) -> &str {
        &self.0.listing.description
    }

    async fn tags(&self) -> Vec<String> {
        texts(&self.0.listing.tags)
    }

    async fn format(&self) -> ModelFormat {
        self.0.listing.format.into()
    }

    /// The columns that it predicts from.
    async fn needs(&self) -> &[String] {
        &self.0.listing.needs
    }

    /// Measured at its owner's.
    async fn scores(&self) -> Json<&Metrics> {
        Json(&self.0.listing.scores)
    }

    /// Whether the rows that were scored are known to have been held out from training.
    async fn held_out(&self) -> bool {
        self.0.listing.held_out
    }

    /// Deleted once it is withdrawn.
    async fn files(&self) -> Files {
        (&self.0.listing.files).into()
    }

    /// As clients read it. Null once it is withdrawn.
    #[graphql(complexity = 100)]
    async fn sketch(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        Ok(session(ctx)
            .read_market(|db| db.packed_sketch(self.0.position))?
            .map(|bytes| Packed(bytes).to_string()))
    }

    /// Its next version.
    async fn replaced_by(&self) -> Option<String> {
        self.0.replaced_by.map(|id| id.to_string())
    }

    async fn withdrawn(&self) -> bool {
        self.0.withdrawn
    }

    async fn publisher(&self) -> &str {
        &self.0.publisher
    }

    async fn published(&self) -> Time {
        Time(self.0.published)
    }
}
