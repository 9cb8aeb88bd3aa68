//! Changing the market.

use async_graphql::{Context, InputObject, Json, Object, SimpleObject};
use graven_app::Destination;
use graven_domain::market::learnware::Listing;
use graven_domain::market::tags::{TagCommand, folded};
use graven_values::{Error, Layout, Result};

use super::{Learnware, TagLevel};
use crate::graphql::scalar::Long;
use crate::graphql::write::{self, WriteOptions, Written};
use crate::graphql::{parse_all, parse_some, session};

#[derive(InputObject)]
struct Publication {
    /// As the `LearnwarePublished` event has it. The files must lie in packs that hold nothing else.
    listing: Json<Listing>,
    sketch: String,
    /// The island to join. With none, `layout` founds one.
    island: Option<String>,
    layout: Option<Json<Layout>>,
    /// With none, it replaces its publisher's learnware of the same `line` on that island, if any.
    replaces: Option<String>,
}

#[derive(SimpleObject)]
struct Published {
    position: Long,
    learnware: Learnware,
    /// Whether its island is new.
    founded: bool,
    replaced: Option<String>,
}

#[derive(Default)]
pub struct MarketMutation;

#[Object]
impl MarketMutation {
    /// Refused with REJECTED, and the reason, if the model fails the quality check.
    async fn publish_learnware(
        &self,
        ctx: &Context<'_>,
        publication: Publication,
        options: Option<WriteOptions>,
    ) -> Result<Published> {
        let Publication { listing: Json(listing), sketch, island, layout, replaces } = publication;
        let destination =
            parse_some(island)?.map(Destination::Join).or(layout.map(|layout| Destination::Found(layout.0)));
        let destination =
            destination.ok_or_else(|| Error::invalid("a publication needs an island or a layout"))?;
        let publication = graven_app::Publication {
            listing,
            sketch: sketch.parse()?,
            destination,
            replaces: parse_some(replaces)?,
        };
        let graven_app::Written { position, value } =
            session(ctx).publish(publication, write::options(options)?)?;
        Ok(Published {
            position: position.into(),
            learnware: Learnware(session(ctx).learnware(value.learnware)?),
            founded: value.founded,
            replaced: value.replaced.map(|id| id.to_string()),
        })
    }

    /// For its publisher or an admin. Its files are deleted.
    async fn withdraw_learnware(
        &self,
        ctx: &Context<'_>,
        learnware: String,
        reason: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).withdraw(learnware.parse()?, reason, write::options(options)?)?.into())
    }

    /// For an admin. Adds a tag to the library, or moves it with all below it.
    async fn define_tag(
        &self,
        ctx: &Context<'_>,
        tag: String,
        level: Option<TagLevel>,
        parent: Option<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let define = TagCommand::Define {
            tag: folded(&tag),
            level: level.map(Into::into),
            parent: parent.as_deref().map(folded),
        };
        Ok(session(ctx).edit_tags(define, write::options(options)?)?.into())
    }

    /// For an admin. Learnwares that have the tag keep it.
    async fn remove_tag(
        &self,
        ctx: &Context<'_>,
        tag: String,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx).edit_tags(TagCommand::Remove { tag: folded(&tag) }, write::options(options)?)?.into())
    }

    /// For an admin: conditions such as "accuracy >= 0.8", for what is published from now on.
    async fn set_threshold(
        &self,
        ctx: &Context<'_>,
        island: String,
        require: Vec<String>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        Ok(session(ctx)
            .set_threshold(island.parse()?, parse_all(&require)?, write::options(options)?)?
            .into())
    }
}
