//! Filters and sorts runs and models by any parameter or metric. Numbers compare as numbers.

use graven_domain::filter::Filter;
use graven_domain::gate::Comparison;
use graven_values::Error;

use crate::db::{Db, Result};
use crate::page::{Selection, Slice};

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub filters: Vec<Filter>,
    /// Rows that lack this key, or where it is NaN, come last either way.
    pub sort: Option<String>,
}

/// Where in a table's `doc` the values are.
pub(crate) struct Fields {
    pub table: &'static str,
    pub params: &'static str,
    pub metrics: &'static str,
    /// A metric's last value, given the `value` of its entry.
    pub last: &'static str,
}

impl Search {
    pub(crate) fn apply(
        &self,
        db: &Db,
        mut selection: Selection,
        fields: &Fields,
        slice: Slice,
    ) -> Result<Selection> {
        self.filters
            .iter()
            .map(|filter| &filter.key)
            .chain(&self.sort)
            .try_for_each(|key| fields.check(db, key))?;
        for Filter { key, comparison, value } in &self.filters {
            let field = fields.sql(&mut selection, key);
            let number = value.parse().ok().filter(|number: &f64| !number.is_nan());
            let (number, text) = (selection.bind(number), selection.bind(value.clone()));
            // Text is never above or below a number, but it is unequal to one.
            let ordered = !matches!(comparison, Comparison::Equal | Comparison::Unequal);
            let as_text = if ordered { format!("{number} IS NULL AND") } else { String::new() };
            let unequal = *comparison == Comparison::Unequal;
            selection.require(format!(
                "(SELECT CASE typeof(v) WHEN 'null' THEN false WHEN 'text' THEN {as_text} v {comparison} {text}
                 ELSE coalesce(v {comparison} {number}, {unequal}) END FROM (SELECT {field} AS v))"
            ));
        }
        if let Some(key) = &self.sort {
            let field = fields.sql(&mut selection, key);
            selection.sort_by(format!("coalesce({field}, {})", if slice.reverse { "-9e999" } else { "x''" }));
        }
        Ok(selection)
    }
}

impl Fields {
    /// A key that no row has is a typing mistake, and must not pass for a search with no result.
    fn check(&self, db: &Db, key: &str) -> Result<()> {
        let Self { table, params, metrics, .. } = self;
        let keys = format!(
            "SELECT key FROM json_each(doc, '{params}') UNION ALL SELECT key FROM json_each(doc, '{metrics}')"
        );
        let bare = key.strip_prefix("params.").or(key.strip_prefix("metrics.")).unwrap_or(key);
        let sql = format!(
            "SELECT '' FROM {table} WHERE EXISTS (SELECT 1 FROM ({keys}) WHERE key IN (?, ?)) ORDER BY position DESC LIMIT 1"
        );
        if !db.texts(&sql, (key, bare))?.is_empty() {
            return Ok(());
        }
        let of_recent = |path| {
            format!(
                "SELECT key FROM (SELECT doc FROM {table} ORDER BY position DESC LIMIT 100), json_each(doc, '{path}')"
            )
        };
        match db.texts(&format!("{} UNION {}", of_recent(params), of_recent(metrics)), [])? {
            known if known.is_empty() => Ok(()),
            known => Err(Error::invalid(format!("none of the {table} has a parameter or metric {key:?}"))
                .suggest(key, known)
                .into()),
        }
    }

    /// A parameter of that name, else a metric. `params.` or `metrics.` before it says which.
    fn sql(&self, selection: &mut Selection, key: &str) -> String {
        let Self { params, metrics, last, .. } = self;
        let mut name = |prefix| selection.bind(key.strip_prefix(prefix).unwrap_or(key).to_owned());
        let (param, metric) = (name("params."), name("metrics."));
        format!(
            "coalesce(
                (SELECT iif(type IN ('true', 'false'), type, value) FROM json_each(doc, '{params}') WHERE key = {param}),
                (SELECT CASE {last} WHEN 'NaN' THEN NULL WHEN 'Infinity' THEN 9e999 WHEN '-Infinity' THEN -9e999
                    ELSE {last} END FROM json_each(doc, '{metrics}') WHERE key = {metric}))"
        )
    }
}
