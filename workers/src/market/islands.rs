//! Choosing an island. It is done here, from the list of all, so that no column's name is sent.

use std::collections::BTreeSet;

use graven_client::Client;
use graven_client::market::{Island, Wanted};
use graven_domain::market::tags::Level;
use graven_sketches::{SAME_ISLAND, coverage, likeness};
use graven_table::{Kind, Table};
use graven_values::{Code, Error, FeatureMap, IslandId, Layout, Name, Result};

/// Fewer columns than this, as with a text or an image, do not say what a task is about.
const TELLING_FEATURES: usize = 3;
/// An owner who names an island must have this share of its columns.
const LEAST_COVERAGE: f64 = 0.5;

pub enum Choice {
    Fits(Box<Island>),
    None { nearest: Option<Box<Island>> },
}

/// The island of an owner's task, whose `layout` describes `table`.
pub fn for_owner(market: &Client, layout: &Layout, table: &Table, tags: &[Name]) -> Result<Choice> {
    let islands = market.islands()?;
    let topics =
        if layout.features.len() < TELLING_FEATURES { topics(market, tags)? } else { BTreeSet::new() };
    let apart = |island: &Island| {
        !topics.is_empty() && !island.topics.is_empty() && island.topics.is_disjoint(&topics)
    };
    let alike =
        islands.iter().filter(|island| likeness(layout, &island.layout) >= SAME_ISLAND && !apart(island));
    let key = |island: &&Island| (likeness(layout, &island.layout), island.members);
    Ok(choice(alike.rev().max_by(|a, b| order(key(a), key(b))), &islands, table, tags))
}

/// The island that an owner named, if the task can be one of its.
pub fn named_by_owner(market: &Client, id: IslandId, layout: &Layout, table: &Table) -> Result<Island> {
    let island = market.island(id)?;
    let fault = if island.layout.target.map != layout.target.map {
        format!("predicts a {}, and the model a {}", island.layout.target.map, layout.target.map)
    } else if coverage(&island.layout, table) < LEAST_COVERAGE {
        "has mostly other columns than the model".to_owned()
    } else {
        return Ok(island);
    };
    Err(Error::new(Code::Rejected, format!("island {id} {fault}"))
        .hint("leave out --island, to join the most alike or found a new one"))
}

/// The island whose models suit a user's table. `target` is the column of labels, if it was named.
pub fn for_user(market: &Client, table: &Table, target: Option<&str>, wanted: &Wanted) -> Result<Choice> {
    let islands = market.islands()?;
    let fitting: Vec<_> = islands
        .iter()
        .filter(|island| coverage(&island.layout, table) >= SAME_ISLAND)
        .filter(|island| target.is_none_or(|target| may_predict(&island.layout, table, target)))
        .collect();
    let asks = fitting.len() > 1 && !(wanted.text.trim().is_empty() && wanted.tags.is_empty());
    let mut ranked = Vec::new();
    for island in fitting.into_iter().rev() {
        let best = if asks { market.search_by_words(wanted, Some(island.island), 1)?.pop() } else { None };
        let Island { layout, members, .. } = island;
        let named = target.is_some() && table.column(&layout.target.name).is_ok();
        let stocked = *members > 0 && (wanted.tags.is_empty() || best.is_some());
        let (covered, words) = (coverage(layout, table), best.map(|best| best.score.0));
        ranked.push(((named, stocked, covered, words, layout.features.len(), *members), island));
    }
    let best = ranked.into_iter().max_by(|a, b| order(a.0, b.0));
    Ok(choice(best.map(|(_, island)| island), &islands, table, &wanted.tags))
}

/// The user's labels may have another name than the island's target, unless the table shows that
/// they are another thing.
fn may_predict(layout: &Layout, table: &Table, target: &str) -> bool {
    let Ok(labels) = table.column(target) else { return false };
    let is_labels = |name: &str| table.column(name).ok().map(|column| column.name() == labels.name());
    is_labels(&layout.target.name).unwrap_or_else(|| {
        (layout.target.map == FeatureMap::Category || labels.kind() == Kind::Number)
            && layout.features.iter().all(|feature| is_labels(&feature.name) != Some(true))
    })
}

/// Why an island may not suit a table, which is often that a column is spelled otherwise.
pub fn difference(island: &Island, table: &Table) -> String {
    const LISTED: usize = 5;
    let names = island.layout.features.iter().map(|feature| &feature.name);
    let lacked: Vec<_> =
        names.filter(|name| table.column(name).is_err()).map(|name| format!("{name:?}")).collect();
    let predicts = format!("the nearest island predicts {:?}", island.layout.target.name);
    if lacked.is_empty() {
        return predicts;
    }
    let some = lacked[..lacked.len().min(LISTED)].join(", ");
    format!("{predicts}, and {} lacks {} of its columns, such as {some}", table.name(), lacked.len())
}

fn choice(best: Option<&Island>, islands: &[Island], table: &Table, tags: &[Name]) -> Choice {
    let key = |island: &&Island| {
        let shared = tags.iter().filter(|tag| island.topics.contains(*tag)).count();
        (coverage(&island.layout, table), shared, island.members)
    };
    let nearest = || islands.iter().rev().max_by(|a, b| order(key(a), key(b))).cloned().map(Box::new);
    best.map_or_else(|| Choice::None { nearest: nearest() }, |island| Choice::Fits(Box::new(island.clone())))
}

fn order<T: PartialOrd>(a: T, b: T) -> std::cmp::Ordering {
    a.partial_cmp(&b).unwrap_or(std::cmp::Ordering::Equal)
}

/// The tags that say what the data is about.
fn topics(market: &Client, tags: &[Name]) -> Result<BTreeSet<Name>> {
    let business = Level::Business.to_string();
    let mut others = market.tags()?;
    others.retain(|tag| tag.level.as_ref().is_some_and(|level| *level != business));
    Ok(tags.iter().filter(|tag| others.iter().all(|other| other.tag != **tag)).cloned().collect())
}
