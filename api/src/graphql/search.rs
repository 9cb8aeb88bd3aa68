//! Filtering and sorting by any parameter or metric.

use async_graphql::InputObject;
use graven_values::Result;

#[derive(Default, InputObject)]
pub struct Search {
    /// Conditions such as "lr < 0.1" or "optimizer = adam", all of which must hold.
    #[graphql(default, name = "where")]
    filters: Vec<String>,
    /// A parameter or metric. Items that lack it come last.
    sort: Option<String>,
}

pub fn search(given: Option<Search>) -> Result<graven_projections::Search> {
    let Search { filters, sort } = given.unwrap_or_default();
    Ok(graven_projections::Search { filters: super::parse_all(&filters)?, sort })
}
