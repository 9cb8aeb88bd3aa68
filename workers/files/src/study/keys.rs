//! Which keys a study file has, and in which table.

use graven_domain::job::CANDIDATE;
use graven_values::Result;

use crate::item::{Item, MOVE_UP, Table};
use crate::resources;

const TOP_LEVEL: &[&str] = &[
    "name",
    "command",
    "minimize",
    "maximize",
    "space",
    "stop",
    "sampler",
    "pruner",
    "concurrency",
    "top",
    "seed",
    "resources",
    "code",
    "data",
    "validation",
    "warm_start",
    "from_study",
    "candidate",
    "pick_after",
];
const TABLES: &[(&str, &[&str])] = &[
    ("stop", &["trials", "duration", "target"]),
    ("resources", resources::KEYS),
    ("candidate", &["name", "command", "space"]),
];
/// Under `[space]` these would pass for fixed parameters. `seed` or `data` there may well be one.
const HARDLY_PARAMETERS: &[&str] = &["sampler", "pruner", "concurrency", "top", "pick_after", "from_study"];

/// Runs before anything is found missing, since a mistyped key is the likelier cause of that.
pub(super) fn check(root: &Table) -> Result<()> {
    root.only_or(TOP_LEVEL, where_it_belongs)?;
    for (name, keys) in TABLES {
        let items = root.get(name).map(|item| item.as_list().unwrap_or_else(|| vec![item]));
        for table in items.iter().flatten().filter_map(|item| item.as_table()) {
            table.only_or(keys, where_it_belongs)?;
        }
    }
    let parameters = root.get("space").and_then(Item::as_table).map_or(Vec::new(), |space| space.items);
    let fallen = |item: &&Item| HARDLY_PARAMETERS.contains(&item.key) && item.scalar().is_ok();
    parameters.iter().find(fallen).map_or(Ok(()), |item| {
        let cause = format!("`{}` is under [space], where it would be a parameter", item.key);
        Err(item.place.refuse(cause, format!("{MOVE_UP}; if it is a parameter, put its value in [ ]")))
    })
}

/// Whether the top level holds a study's keys, as opposed to parameters.
pub(super) fn are_of_a_study(root: &Table) -> bool {
    let has = |key| root.get(key).is_some();
    let candidates = root.get(CANDIDATE).and_then(Item::as_list).unwrap_or_default();
    has("space")
        || has("command") && (has("minimize") || has("maximize"))
        || candidates.iter().any(|candidate| candidate.as_table().is_some())
}

fn where_it_belongs(stray: Item) -> Option<String> {
    if TOP_LEVEL.contains(&stray.key) {
        return Some(MOVE_UP.to_owned());
    }
    TABLES
        .iter()
        .find(|(_, keys)| keys.contains(&stray.key))
        .map(|(name, _)| format!("move it under [{name}]"))
}
