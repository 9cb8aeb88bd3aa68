//! Looking at the market, and searching it. Nothing that a search is sent is stored.

use std::collections::BTreeSet;

use async_graphql::{Context, InputObject, Json, Object, SimpleObject};
use graven_domain::market::tags::folded;
use graven_domain::metric::Metrics;
use graven_projections::market::{LearnwareView, Scope};
use graven_values::{Error, Name, Result};

use super::{Island, Learnware, TagLevel};
use crate::graphql::list::{List, MAX_PAGE, cost, list, page_size};
use crate::graphql::scalar::Long;
use crate::graphql::{parse_some, session};

/// What a scan of an island adds to a request's cost.
const SCAN: usize = 50_000;

#[derive(Default, InputObject)]
struct Wanted {
    /// Only `searchByWords` looks at it.
    #[graphql(default)]
    text: String,
    /// A learnware must have each of these, or a tag below it.
    #[graphql(default)]
    tags: Vec<String>,
}

impl Wanted {
    fn tags(&self) -> Result<Vec<Name>> {
        page_size(self.tags.len() as u32).map(|_| self.tags.iter().map(|tag| folded(tag)).collect())
    }

    fn scope(&self, island: Option<String>) -> Result<Scope> {
        Ok(Scope { island: parse_some(island)?, tags: self.tags()? })
    }
}

/// How an anchor did on the user's rows.
#[derive(InputObject)]
struct Tested {
    learnware: String,
    /// Empty if it could not be run. The market steers by `error`.
    metrics: Json<Metrics>,
}

#[derive(SimpleObject)]
struct Match {
    learnware: Learnware,
    /// From 0 to 1. Higher is better.
    score: f64,
}

#[derive(SimpleObject)]
struct Share {
    learnware: Learnware,
    weight: f64,
}

#[derive(SimpleObject)]
struct Found {
    results: Vec<Match>,
    /// The blend of learnwares that comes closest to the sketch.
    mixture: Vec<Share>,
    good_fit: bool,
}

#[derive(SimpleObject)]
struct Tag {
    tag: String,
    /// Null for a tag that only owners have used.
    level: Option<TagLevel>,
    parent: Option<String>,
    learnwares: Long,
}

fn matches(found: Vec<(LearnwareView, f64)>) -> Vec<Match> {
    found.into_iter().map(|(view, score)| Match { learnware: Learnware(view), score }).collect()
}

#[derive(Default)]
pub struct MarketQuery;

#[Object]
impl MarketQuery {
    async fn island(&self, ctx: &Context<'_>, key: String) -> Result<Island> {
        session(ctx).island(key.parse()?).map(Island)
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn islands(
        &self,
        ctx: &Context<'_>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Island>> {
        list(ctx, (first, after, reverse), Island, |slice| session(ctx).read_market(|db| db.islands(slice)))
    }

    async fn learnware(&self, ctx: &Context<'_>, key: String) -> Result<Learnware> {
        session(ctx).learnware(key.parse()?).map(Learnware)
    }

    /// Those that are neither replaced nor withdrawn.
    #[graphql(complexity = "cost(first, child_complexity)")]
    async fn learnwares(
        &self,
        ctx: &Context<'_>,
        island: Option<String>,
        #[graphql(default)] tags: Vec<String>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Learnware>> {
        let scope = Wanted { tags, text: String::new() }.scope(island)?;
        list(ctx, (first, after, reverse), Learnware, |slice| {
            session(ctx).read_market(|db| db.learnwares(&scope, slice))
        })
    }

    /// By the cosine between the text and each specification's words. With no text, by the owners' scores.
    #[graphql(complexity = "SCAN + cost(Some(n), child_complexity)")]
    async fn search_by_words(
        &self,
        ctx: &Context<'_>,
        #[graphql(default)] wanted: Wanted,
        island: Option<String>,
        #[graphql(default = 10)] n: u32,
    ) -> Result<Vec<Match>> {
        session(ctx).search_by_words(&wanted.scope(island)?, &wanted.text, page_size(n)?).map(matches)
    }

    /// By distance in the kernel's space.
    #[graphql(complexity = "SCAN + cost(Some(n), child_complexity)")]
    async fn search_by_sketch(
        &self,
        ctx: &Context<'_>,
        #[graphql(default)] wanted: Wanted,
        island: String,
        sketch: String,
        #[graphql(default = 10)] n: u32,
    ) -> Result<Found> {
        let found = session(ctx).search_by_sketch(
            island.parse()?,
            &wanted.tags()?,
            &sketch.parse()?,
            page_size(n)?,
        )?;
        let mixture =
            found.mixture.into_iter().map(|(view, weight)| Share { learnware: Learnware(view), weight });
        Ok(Found { results: matches(found.results), mixture: mixture.collect(), good_fit: found.good_fit })
    }

    /// The learnwares to test next. With none tested, the island's representatives.
    #[graphql(complexity = "SCAN + cost(Some(n), child_complexity)")]
    async fn anchors(
        &self,
        ctx: &Context<'_>,
        #[graphql(default)] wanted: Wanted,
        island: String,
        #[graphql(default)] tested: Vec<Tested>,
        #[graphql(default = 5)] n: u32,
    ) -> Result<Vec<Learnware>> {
        if tested.len() + n as usize > MAX_PAGE / 2 {
            return Err(Error::invalid(format!("a search tests at most {} anchors", MAX_PAGE / 2)));
        }
        let error =
            |one: &Tested| Ok((one.learnware.parse()?, one.metrics.get("error").map(|error| error.0)));
        let tested = tested.iter().map(error).collect::<Result<Vec<_>>>()?;
        Ok(session(ctx)
            .anchors(island.parse()?, &wanted.tags()?, &tested, n as usize)?
            .into_iter()
            .map(Learnware)
            .collect())
    }

    /// The library, and the other tags that owners have used.
    #[graphql(complexity = "SCAN + child_complexity")]
    async fn tags(&self, ctx: &Context<'_>) -> Result<Vec<Tag>> {
        let (library, counts) = session(ctx).read_market(|db| Ok((db.tag_library()?.0, db.tag_counts()?)))?;
        let tag = |name: &Name| Tag {
            tag: name.to_string(),
            level: library.get(name).map(|place| place.level.into()),
            parent: library.get(name).and_then(|place| place.parent.as_ref()).map(ToString::to_string),
            learnwares: counts.get(name).copied().unwrap_or(0).into(),
        };
        Ok(library.keys().chain(counts.keys()).collect::<BTreeSet<_>>().into_iter().map(tag).collect())
    }
}
