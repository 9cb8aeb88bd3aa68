//! Which keys a pipeline file has, and in which table.

use graven_values::Result;

use crate::item::{Item, MOVE_UP, Table};
use crate::resources;

const TOP_LEVEL: &[&str] = &["name", "input", "evaluation", "keep_input", "params", "step"];
const STEP: &[&str] = &["name", "command", "study", "require", "resources"];
/// Under `[params]` these would pass for parameters, and a gate there would check nothing.
const HARDLY_PARAMS: &[&str] = &["input", "evaluation", "keep_input", "require"];

/// Runs before anything is found missing, since a mistyped key is the likelier cause of that.
pub(super) fn check(root: &Table) -> Result<()> {
    root.only_or(TOP_LEVEL, where_it_belongs)?;
    let steps = root.get("step").map(|item| item.as_list().unwrap_or_else(|| vec![item]));
    for step in steps.iter().flatten().filter_map(|item| item.as_table()) {
        step.only_or(STEP, where_it_belongs)?;
        if let Some(table) = step.get("resources").and_then(Item::as_table) {
            table.only_or(resources::KEYS, where_it_belongs)?;
        }
    }
    let params = root.get("params").and_then(Item::as_table).map_or(Vec::new(), |params| params.items);
    params.iter().find(|item| HARDLY_PARAMS.contains(&item.key)).map_or(Ok(()), |item| {
        let cause = format!("`{}` is under [params], where it would be a parameter", item.key);
        let hint = where_it_belongs(*item).unwrap_or_default();
        Err(item.place.refuse(cause, format!("{hint}; if it is a parameter, rename it")))
    })
}

fn where_it_belongs(stray: Item) -> Option<String> {
    let homes = [
        (TOP_LEVEL, MOVE_UP),
        (STEP, "move it right under its [[step]]"),
        (resources::KEYS, "move it into a step's resources = { ... }"),
    ];
    homes.iter().find(|(keys, _)| keys.contains(&stray.key)).map(|(_, hint)| (*hint).to_owned())
}
