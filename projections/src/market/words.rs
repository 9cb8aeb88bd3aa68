//! Search by free text: the cosine between stemmed words, weighted as SMART's lnc.ltc (Salton and
//! Buckley, 1988). A learnware's weights depend on no other, so publishing updates no other's.

use std::collections::BTreeMap;

use graven_domain::market::learnware::Listing;
use graven_values::Layout;
use rust_stemmers::{Algorithm, Stemmer};

use super::Scope;
use crate::db::{Db, Result, int, json, made, number_at};

/// A column's name says less about a model than a word that its owner chose.
const COLUMN_WEIGHT: f64 = 0.3;
const MAX_QUERY_TERMS: usize = 100;
const EMPTY_WORDS: [&str; 16] =
    ["a", "an", "and", "by", "for", "from", "i", "in", "is", "it", "of", "on", "that", "the", "to", "with"];

type Terms = BTreeMap<String, f64>;

fn terms(text: &str) -> Terms {
    let (stemmer, text, mut counts) =
        (Stemmer::create(Algorithm::English), text.to_lowercase(), Terms::new());
    for word in text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !EMPTY_WORDS.contains(word))
    {
        *counts.entry(stemmer.stem(word).into_owned()).or_default() += 1.0;
    }
    counts.into_iter().map(|(term, count)| (term, 1.0 + count.ln())).collect()
}

fn unit(terms: Terms) -> Terms {
    let length = terms.values().map(|weight| weight * weight).sum::<f64>().sqrt();
    terms.into_iter().map(|(term, weight)| (term, weight / length)).collect()
}

pub(super) fn of_learnware(listing: &Listing, layout: &Layout) -> Terms {
    let name = listing.model.split('@').next().unwrap_or_default();
    let chosen = [name, &listing.description, &layout.target.name]
        .into_iter()
        .chain(listing.tags.iter().map(|tag| &**tag));
    let columns = terms(&listing.needs.join(" ")).into_keys().map(|term| (term, COLUMN_WEIGHT));
    unit(columns.chain(terms(&chosen.collect::<Vec<_>>().join(" "))).collect())
}

impl Db {
    /// Positions and scores, best first. With no text, the scores are the owners' own.
    pub fn search_words(&self, scope: &Scope, text: &str, n: usize) -> Result<Vec<(u64, f64)>> {
        let mut selection = self.select(scope)?;
        let (condition, n) = (selection.condition(), selection.bind(int(n as u64)));
        let sql = if text.trim().is_empty() {
            format!(
                "SELECT position, coalesce(skill, 0) FROM learnwares WHERE {condition} ORDER BY skill DESC LIMIT {n}"
            )
        } else {
            let query = selection.bind(json(&self.query_terms(text)?)?);
            format!(
                "SELECT position, score FROM (
                    SELECT position, sum(weight * value) AS score FROM json_each({query}) JOIN learnware_terms ON term = key
                    GROUP BY position
                ) JOIN learnwares USING (position) WHERE {condition} ORDER BY score DESC, skill DESC LIMIT {n}"
            )
        };
        selection.rows(self, &sql, |row| Ok((number_at(row, 0)?, row.get::<_, f64>(1)?.clamp(0.0, 1.0))))
    }

    fn query_terms(&self, text: &str) -> Result<Terms> {
        let count = |sql, values: &[&String]| {
            made(self.rows(sql, rusqlite::params_from_iter(values), |row| Ok(row.get::<_, f64>(0)?))?.pop())
        };
        let all = count("SELECT total(doc ->> 'members') FROM islands", &[])?;
        let weigh = |(term, weight): (String, f64)| {
            let having = count("SELECT count(*) FROM learnware_terms WHERE term = ?", &[&term])?;
            Ok((term, weight * (1.0 + (all + 1.0) / (having + 1.0)).ln()))
        };
        terms(text).into_iter().take(MAX_QUERY_TERMS).map(weigh).collect::<Result<_>>().map(unit)
    }
}
