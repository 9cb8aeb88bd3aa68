//! Lays runs or models side by side, showing only where they differ.

use std::collections::{BTreeMap, BTreeSet};

use graven_domain::metric::Metrics;
use graven_values::{Params, Real, Value};
use serde::Serialize;

use crate::text;

#[derive(Serialize)]
pub struct Comparison {
    items: Vec<String>,
    /// For each name, a value or null for each item.
    params: BTreeMap<String, Vec<Option<Value>>>,
    metrics: BTreeMap<String, Vec<Option<Real>>>,
}

impl Comparison {
    pub fn of(items: Vec<(String, Params, Metrics)>) -> Self {
        let (items, (params, metrics)): (_, (Vec<_>, Vec<_>)) =
            items.into_iter().map(|(name, params, metrics)| (name, (params, metrics))).unzip();
        Self { items, params: differing(&params), metrics: differing(&metrics) }
    }

    pub fn text(&self) -> String {
        let header: Vec<_> = [""].into_iter().chain(self.items.iter().map(String::as_str)).collect();
        let row = |name: &String, cells: Vec<Option<String>>| {
            [name.clone()].into_iter().chain(cells.into_iter().map(text::or_blank))
        };
        let params = self.params.iter().map(|(name, values)| {
            row(name, values.iter().map(|value| value.as_ref().map(text::value)).collect())
        });
        let metrics = self.metrics.iter().map(|(name, values)| {
            row(name, values.iter().map(|value| value.map(|value| text::number(value.0))).collect())
        });
        text::table(&header, params.chain(metrics))
    }
}

fn differing<T: Clone + PartialEq>(maps: &[BTreeMap<String, T>]) -> BTreeMap<String, Vec<Option<T>>> {
    let names: BTreeSet<_> = maps.iter().flat_map(BTreeMap::keys).collect();
    let rows = names
        .into_iter()
        .map(|name| (name.clone(), maps.iter().map(|map| map.get(name).cloned()).collect::<Vec<_>>()));
    rows.filter(|(_, values)| values.iter().any(|value| *value != values[0])).collect()
}
