//! `graven market tags`

use graven_client::Client;
use graven_client::market::Tag;
use graven_domain::market::tags::{Level, folded};
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Change {
    /// Add a tag to the library, or move it (for an admin)
    Add {
        tag: Name,
        /// business, task, data_type, model_type or model_size
        #[arg(long, required_unless_present = "parent", conflicts_with = "parent")]
        level: Option<String>,
        /// The tag that it lies below
        #[arg(long, value_name = "TAG")]
        parent: Option<Name>,
    },
    /// Take a tag out of the library; learnwares keep it (for an admin)
    Remove { tag: Name },
}

pub fn run(context: &Context, market: &Client, change: Option<Change>) -> Result<Answer> {
    match change {
        Some(Change::Add { tag, level, parent }) => {
            let level = level.map(|name| input::choice::<Level>(&name, "level")).transpose()?;
            market.define_tag(&folded(&tag), level, parent.as_deref().map(folded).as_ref())?;
        }
        Some(Change::Remove { tag }) => market.remove_tag(&folded(&tag))?,
        None => {}
    }
    context.output.show(&market.tags()?, |tags| tree(tags))
}

fn tree(tags: &[Tag]) -> String {
    let mut tops: Vec<_> = tags.iter().filter(|tag| tag.parent.is_none()).collect();
    tops.sort_by_key(|tag| (tag.level.is_none(), &tag.level, &tag.tag));
    let mut lines = Vec::new();
    for level in tops.chunk_by(|a, b| a.level == b.level) {
        lines.push(level[0].level.clone().unwrap_or_else(|| "not in the library".to_owned()));
        level.iter().for_each(|tag| branch(tags, tag, 1, &mut lines));
    }
    text::printable(&lines.join("\n"))
}

fn branch(tags: &[Tag], tag: &Tag, depth: usize, lines: &mut Vec<String>) {
    let count = (tag.learnwares > 0).then(|| format!(" ({})", tag.learnwares));
    lines.push(format!("{}{}{}", "  ".repeat(depth), tag.tag, text::or_blank(count)));
    for below in tags.iter().filter(|below| below.parent.as_ref() == Some(&tag.tag)) {
        branch(tags, below, depth + 1, lines);
    }
}
