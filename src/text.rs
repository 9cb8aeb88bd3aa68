//! How values look in a terminal.

use graven_domain::gate::Check;
use graven_domain::job::Source;
use graven_domain::metric::Metrics;
use graven_domain::model::DataVersion;
use graven_values::{Params, Value};
use jiff::Timestamp;

/// Users' text cannot move the cursor or recolour the terminal.
pub fn printable(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() && c != '\n' && c != '\t' { c.escape_default().to_string() } else { c.to_string() }
    };
    text.chars().map(escape).collect()
}

/// A column in which no row has anything is left out.
pub fn table<R: IntoIterator<Item = String>>(header: &[&str], rows: impl IntoIterator<Item = R>) -> String {
    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().collect()).collect();
    let shown: Vec<_> = (0..header.len())
        .filter(|at| rows.is_empty() || rows.iter().any(|row| !row[*at].is_empty()))
        .collect();
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(shown.iter().map(|at| printable(header[*at])));
    table.add_rows(rows.iter().map(|row| shown.iter().map(|at| printable(&row[*at]))));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 1));
    });
    table.trim_fmt()
}

/// About five significant digits. `--json` has them all.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || !size.is_finite() => value.to_string(),
        size if !(1e-4..1e12).contains(&size) => format!("{value:.3e}"),
        size => {
            let text = format!("{value:.*}", (4.0 - size.log10().floor()).max(0.0) as usize);
            if text.contains('.') {
                text.trim_end_matches('0').trim_end_matches('.').to_owned()
            } else {
                text
            }
        }
    }
}

pub fn value(value: &Value) -> String {
    match value {
        Value::Float(float) => number(*float),
        other => other.to_string(),
    }
}

pub fn params(params: &Params) -> String {
    params.iter().map(|(name, given)| format!("{name}={}", value(given))).collect::<Vec<_>>().join(" ")
}

pub fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

pub fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map_or_else(String::new, |value| value.to_string())
}

pub fn metrics(metrics: &Metrics) -> String {
    metrics.iter().map(|(key, value)| format!("{key}={}", number(value.0))).collect::<Vec<_>>().join(" ")
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A label and a value on each line. Those with no value are left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let lines = facts.into_iter().filter(|(_, value)| !value.is_empty());
    printable(&lines.map(|(label, value)| format!("{label:<12} {value}")).collect::<Vec<_>>().join("\n"))
}

/// The last lines of a run's output.
pub fn tail(output: &str) -> String {
    const LINES: usize = 15;
    const LINE_CHARS: usize = 300;
    let mut lines: Vec<String> =
        output.lines().rev().take(LINES).map(|line| line.chars().take(LINE_CHARS).collect()).collect();
    lines.reverse();
    lines.join("\n")
}

pub fn version(data: &DataVersion) -> String {
    format!("{}@{}", data.dataset, data.commit.short())
}

/// A line about a tree that was written out, and one for each file that it has lost.
pub fn with_erased(first: String, erased: &[graven_client::erase::ErasedFile]) -> String {
    let lines = erased.iter().map(|file| {
        printable(&format!(
            "{} was erased at {} by {}: {}",
            file.path,
            time(file.time),
            file.actor,
            file.reason
        ))
    });
    [first].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

pub fn source(source: &Source) -> String {
    let commit = source
        .commit
        .as_ref()
        .map(|commit| format!(", commit {commit}{}", if source.edited { " with edits" } else { "" }));
    format!("{}, tree {}{}", files(source.tree.files), source.tree.root.short(), or_blank(commit))
}

pub fn files(count: u64) -> String {
    format!("{count} {}", if count == 1 { "file" } else { "files" })
}

pub fn check(check: &Check) -> String {
    let value = check.value.map_or_else(|| "missing".to_owned(), |value| number(value.0));
    let bound = check.bound.map_or_else(|| "no model to compare with".to_owned(), |bound| number(bound.0));
    let against = check
        .condition
        .current
        .as_ref()
        .filter(|_| check.held || check.bound.is_some())
        .map(|_| format!(", against {bound}"));
    let verdict = if check.held { "passed" } else { "failed" };
    format!("Gate {verdict}: {} (it is {value}{})", check.condition, or_blank(against))
}
