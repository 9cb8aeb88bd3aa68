//! Keyset connections. Every list runs from oldest to newest, or the other way with `reverse`.

use async_graphql::connection::{Connection, Edge};
use async_graphql::{Context, OutputType, SimpleObject};
use graven_domain::Position;
use graven_projections::{Page, Slice};
use graven_values::{Error, Result};

use super::scalar::Long;

pub const MAX_PAGE: usize = 1000;
const DEFAULT_PAGE: u32 = 100;

pub type List<T> = Connection<String, T, Total>;

#[derive(SimpleObject)]
pub struct Total {
    /// How many there are on all pages together.
    total_count: Long,
}

pub fn list<V, T: OutputType>(
    ctx: &Context<'_>,
    (first, after, reverse): (Option<u32>, Option<String>, bool),
    wrap: impl Fn(V) -> T,
    read: impl FnOnce(Slice) -> Result<Page<V>>,
) -> Result<List<T>> {
    let cursor = |text: String| {
        text.parse().map(Position).map_err(|_| Error::invalid(format!("{text:?} is not a cursor")))
    };
    let after = after.map(cursor).transpose()?;
    let count = ctx.look_ahead().field("totalCount").exists();
    let page = read(Slice { after, first: page_size(first.unwrap_or(DEFAULT_PAGE))?, reverse, count })?;
    let total = Total { total_count: page.total.unwrap_or(0).into() };
    let mut list = Connection::with_additional_fields(after.is_some(), page.more, total);
    list.edges
        .extend(page.items.into_iter().map(|(position, view)| Edge::new(position.to_string(), wrap(view))));
    Ok(list)
}

pub fn page_size(wanted: u32) -> Result<usize> {
    if wanted as usize > MAX_PAGE {
        return Err(Error::invalid(format!("at most {MAX_PAGE} items can be asked for at once")));
    }
    Ok(wanted as usize)
}

/// Capped, so that the costs of nested lists cannot overflow when added up.
pub fn cost(first: Option<u32>, each: usize) -> usize {
    (first.unwrap_or(DEFAULT_PAGE).max(1) as usize).min(MAX_PAGE).saturating_mul(each).min(1 << 30)
}
