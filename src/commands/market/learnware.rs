//! `graven market show`, `get` and `withdraw`

use std::path::Path;

use graven_client::Client;
use graven_client::market::Learnware;
use graven_values::{LearnwareId, Result};
use graven_workers::market::fetch;
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

const GIST_CHARS: usize = 60;

pub fn show(context: &Context, market: &Client, id: LearnwareId) -> Result<Answer> {
    context.output.show(&market.learnware(id)?, facts)
}

pub fn get(context: &Context, market: &Client, id: LearnwareId, dir: &Path) -> Result<Answer> {
    let found = market.learnware(id)?;
    fetch(market, id, &found, dir)?;
    context
        .output
        .show(&found, |found| format!("Wrote {} to {}.", text::files(found.files.files), dir.display()))
}

pub fn withdraw(context: &Context, market: &Client, id: LearnwareId, reason: Option<&str>) -> Result<Answer> {
    market.withdraw(id, reason)?;
    context.output.show(&json!({"learnware": id, "withdrawn": true}), |_| {
        format!("Withdrew learnware {id}. Copies that others have fetched stay theirs.")
    })
}

pub fn facts(one: &Learnware) -> String {
    let scored = if one.held_out { "on held-out rows" } else { "on rows that it may have learned from" };
    let replaced = one.replaced_by.map(|newer| format!("replaced by {newer}"));
    text::facts([
        ("learnware", one.learnware.to_string()),
        ("status", if one.withdrawn { "withdrawn".to_owned() } else { text::or_blank(replaced) }),
        ("model", one.model.clone()),
        ("version", one.version.to_string()),
        ("island", text::or_blank(one.island)),
        ("description", one.description.clone()),
        ("tags", text::list(&one.tags)),
        ("needs", text::list(&one.needs)),
        ("scores", format!("{}, {scored}", text::metrics(&one.scores))),
        ("files", format!("{}, {}", one.format, text::bytes(one.files.bytes))),
        ("published", format!("{} by {}", text::time(one.published), one.publisher)),
    ])
}

/// The start of its description, for a table.
pub fn gist(one: &Learnware) -> String {
    let mut gist = one.description.lines().next().unwrap_or_default().to_owned();
    if let Some((cut, _)) = gist.char_indices().nth(GIST_CHARS) {
        gist.replace_range(cut.., "…");
    }
    gist
}
