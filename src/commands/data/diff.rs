//! `graven data diff`

use graven_client::diff::{Change, Diff};
use graven_table::diff::{ColumnChanges, RowCounts, SampleCell, SampleRow, TableDiff};
use graven_values::Result;

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

/// The names or cells on one line. `--json` has the rest.
const LISTED: usize = 8;

#[derive(clap::Args)]
pub struct Command {
    from: String,
    to: String,
    /// Only these files and folders
    paths: Vec<String>,
    /// Match the rows of tables by these columns
    #[arg(long, value_delimiter = ',', value_name = "COL,..")]
    key: Vec<String>,
    /// How many changed, removed and added rows to show of a table, up to 100
    #[arg(long, default_value_t = 3, value_name = "N")]
    rows: u32,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let diff = context.client()?.diff(&self.from, &self.to, &self.paths, &self.key, self.rows)?;
        context.output.show(&diff, diff_text)
    }
}

fn diff_text(diff: &Diff) -> String {
    let mut lines = Vec::new();
    for (kind, changes) in [("added", &diff.added), ("removed", &diff.removed), ("modified", &diff.modified)]
    {
        for change in changes {
            lines.push((kind, one_line(&headline(change))));
            let compared = change.table.as_ref().filter(|_| kind == "modified");
            let details = change.note.iter().cloned().chain(compared.into_iter().flat_map(details));
            lines.extend(details.map(|line| ("", format!("  {}", one_line(&line)))));
        }
    }
    if lines.is_empty() { "No file differs.".to_owned() } else { text::facts(lines) }
}

/// A name or a cell can neither start a line of its own nor turn the direction of writing.
fn one_line(text: &str) -> String {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if breaks(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn headline(Change { path, old_bytes, new_bytes, table, .. }: &Change) -> String {
    let mut sizes: Vec<_> = [*old_bytes, *new_bytes].into_iter().flatten().map(text::bytes).collect();
    sizes.dedup();
    let rows = table.as_ref().filter(|_| old_bytes.is_none() || new_bytes.is_none()).map(|table| {
        let count = table.rows.added + table.rows.removed;
        format!(", {count} {}", if count == 1 { "row" } else { "rows" })
    });
    if sizes.is_empty() {
        path.clone()
    } else {
        format!("{path} ({}{})", sizes.join(" -> "), text::or_blank(rows))
    }
}

fn details(table: &TableDiff) -> Vec<String> {
    let ColumnChanges { added, removed, renamed, moved, changed } = &table.columns;
    let lists = [
        ("columns added", listed(added.iter().cloned())),
        ("columns removed", listed(removed.iter().cloned())),
        ("columns renamed", listed(renamed.iter().map(|column| format!("{} -> {}", column.from, column.to)))),
        ("columns moved", listed(moved.iter().cloned())),
        (
            "cells changed",
            listed(changed.iter().map(|column| format!("{} in {}", column.cells, column.name))),
        ),
    ];
    let mut lines = vec![rows(table)];
    lines.extend(table.titles_changed.then(|| "the lines above the header differ".to_owned()));
    lines.extend(
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}: {list}")),
    );
    lines.extend(table.samples.iter().map(sample));
    lines
}

fn rows(table: &TableDiff) -> String {
    let RowCounts { added, removed, changed, same } = table.rows;
    if added + removed + changed > 0 {
        let counts = [(added, "added"), (removed, "removed"), (changed, "changed"), (same, "the same")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}"));
        let by = if table.key.is_empty() { String::new() } else { format!(" by {}", text::list(&table.key)) };
        return format!("rows{by}: {}", text::list(counts));
    }
    match (table.reordered, table.titles_changed || table.columns != ColumnChanges::default()) {
        (true, _) => "same rows, in another order",
        (false, true) => "same rows",
        (false, false) => "same rows, saved differently",
    }
    .to_owned()
}

fn sample(row: &SampleRow) -> String {
    let cells = listed(row.cells.iter().map(|SampleCell { column, old, new }| {
        let mut cells: Vec<_> = old.iter().chain(new).map(|cell| shown(cell)).collect();
        cells.dedup();
        format!("{column} {}", cells.join(" -> "))
    }));
    match (row.old_row, row.new_row) {
        (Some(_), Some(new)) => format!("~ row {new}: {cells}"),
        (None, new) => format!("+ row {}: {cells}", text::or_blank(new)),
        (Some(old), None) => format!("- row {old}: {cells}"),
    }
}

/// In quotes unless plain, so that padding, gaps and invisible characters show.
fn shown(cell: &str) -> String {
    let plain = !cell.is_empty() && cell.chars().all(|c| c.is_alphanumeric() || "._-+:/%".contains(c));
    if plain { cell.to_owned() } else { format!("{cell:?}") }
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more =
        items.len().checked_sub(LISTED).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    text::list(items.take(LISTED).chain(more))
}
