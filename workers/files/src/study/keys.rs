//! Which keys a study file has, and in which table.

use graven_values::Result;

use crate::item::Table;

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
pub(super) const TIME: &[&str] = &["time", "timeout", "time_limit"];
const TABLES: &[(&str, &[&str])] = &[
    ("stop", &["trials", "duration", "target"]),
    ("resources", &["cpus", "gpus", TIME[0], TIME[1], TIME[2]]),
    ("candidate", &["name", "command", "space"]),
];

/// Runs before anything is found missing, since a mistyped key is the likelier cause of that.
pub(super) fn check(root: &Table) -> Result<()> {
    only(root, TOP_LEVEL)?;
    for (name, keys) in TABLES {
        let items = root.get(name).map(|item| item.as_list().unwrap_or_else(|| vec![item]));
        for table in items.iter().flatten().filter_map(|item| item.as_table()) {
            only(&table, keys)?;
        }
    }
    Ok(())
}

/// Like [`Table::only`], but says where a key belongs if it is merely in the wrong table.
fn only(table: &Table, keys: &[&str]) -> Result<()> {
    table.only(keys).map_err(|error| {
        let Some(stray) = table.items.iter().find(|item| !keys.contains(&item.key)) else { return error };
        match TABLES.iter().find(|(_, keys)| keys.contains(&stray.key)) {
            _ if TOP_LEVEL.contains(&stray.key) => error.hint("move it up, above the file's first [table]"),
            Some((name, _)) => error.hint(format!("move it under [{name}]")),
            None => error,
        }
    })
}
