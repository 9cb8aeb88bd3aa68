//! `graven audit why`

use graven_client::Client;
use graven_domain::story::{Node, Story};
use graven_values::{Code, Error, Hash, Result};
use serde_json::Value;

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A model, or else a dataset version such as REPO@commit
    #[arg(value_name = "MODEL", required_unless_present = "data", conflicts_with = "data")]
    subject: Option<String>,
    /// A dataset version, even if a model has the same name
    #[arg(long, value_name = "VERSION")]
    data: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        let story = match self.data {
            Some(version) => client.built_from(&version)?,
            None => of_either(&client, &self.subject.unwrap_or_default())?,
        };
        context.output.show(&story.tree, tree_text)
    }
}

fn of_either(client: &Client, subject: &str) -> Result<Story> {
    match client.story(&subject.parse()?) {
        Err(model) if model.code == Code::NotFound => client.built_from(subject).map_err(|data| {
            if data.code != Code::NotFound {
                return data;
            }
            let is_guess = data.hint.as_deref().is_some_and(|hint| hint.starts_with("did you mean"));
            let hint = if is_guess { data.hint.clone() } else { model.hint.clone() };
            Error { hint, ..Error::not_found(format!("{model}, and {data}")) }
        }),
        told => told,
    }
}

pub fn tree_text(root: &Node) -> String {
    let mut lines = vec![];
    draw(root, None, ("", ""), &mut lines);
    // A line break in a user's text must not pass for a line of the tree.
    lines.iter().map(|line| text::printable(line).replace('\n', "\\n")).collect::<Vec<_>>().join("\n")
}

/// A node of the same event as its parent does not repeat who and when.
fn draw(node: &Node, parent: Option<&Node>, (first, rest): (&str, &str), lines: &mut Vec<String>) {
    let title = format!("{} {}", node.kind.to_string().replace('_', " "), shortened(&node.name));
    let stamp = format!("  (#{}, {}, {})", node.position, node.actor, text::time(node.time));
    let stamp = if parent.is_some_and(|parent| parent.position == node.position) { "" } else { &stamp };
    lines.push(format!("{first}{}{stamp}", title.trim_end()));
    let bar = if node.children.is_empty() { ' ' } else { '│' };
    let facts =
        node.facts.iter().map(|(fact, value)| format!("{}: {}", fact.replace('_', " "), plain(value)));
    lines.extend(packed(facts).iter().map(|line| format!("{rest}{bar}  {line}")));
    for (at, child) in node.children.iter().enumerate() {
        let (first, below) =
            if at + 1 == node.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        draw(child, Some(node), (&format!("{rest}{first}"), &format!("{rest}{below}")), lines);
    }
}

/// Short facts share a line, and a long one goes on in indented lines.
fn packed(facts: impl Iterator<Item = String>) -> Vec<String> {
    const WIDTH: usize = 90;
    let mut lines: Vec<String> = vec![];
    for fact in facts {
        match lines.last_mut().filter(|line| line.len() + fact.len() < WIDTH) {
            Some(line) => *line += &format!("; {fact}"),
            None => {
                let mut line = String::new();
                for word in fact.split_inclusive(' ') {
                    if !line.trim().is_empty() && line.len() + word.len() > WIDTH {
                        lines.push(std::mem::replace(&mut line, "  ".to_owned()).trim_end().to_owned());
                    }
                    line += word;
                }
                lines.push(line);
            }
        }
    }
    lines
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(string) => shortened(string),
        Value::Number(number) if number.is_f64() => text::or_blank(number.as_f64().map(text::number)),
        Value::Array(items) if items.iter().all(|item| item["name"].is_string()) => {
            items.iter().map(parameter).collect::<Vec<_>>().join(", ")
        }
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key}={}", plain(value))).collect::<Vec<_>>().join(" ")
        }
        other => other.to_string(),
    }
}

/// One of a space's, with its name in front.
fn parameter(declared: &Value) -> String {
    let mut range = declared.as_object().cloned().unwrap_or_default();
    range.retain(|key, value| key != "name" && *value != false);
    format!("{} ({})", plain(&declared["name"]), plain(&Value::Object(range)))
}

/// A hash, alone or after a name, as tables show it. `--json` has all of it.
fn shortened(name: &str) -> String {
    let (before, last) = name.split_at(name.rfind('@').map_or(0, |at| at + 1));
    last.parse::<Hash>().map_or_else(|_| name.to_owned(), |hash| format!("{before}{}", hash.short()))
}
