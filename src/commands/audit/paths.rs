//! `graven audit inclusion` and `graven audit consistency`

use graven_values::{Error, Hash, Result};
use serde_json::json;

use crate::commands::Answer;
use crate::context::Context;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Inclusion {
    /// The event's position, from 1
    position: u64,
    /// The size of the checkpoint to prove it against [default: the log's size]
    #[arg(long)]
    size: Option<u64>,
}

#[derive(clap::Args)]
pub struct Consistency {
    /// The size of the earlier checkpoint
    from: u64,
    /// The size of the later one [default: the log's size]
    #[arg(long)]
    size: Option<u64>,
}

impl Inclusion {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        let size = self.size.map_or_else(|| client.tree_size(), Ok)?;
        let proven = client.prove(&[self.position], size)?.pop();
        let proven = proven.ok_or_else(|| Error::unavailable("the server sent no proof"))?;
        let path: Vec<_> = proven.path.into_iter().map(Hash).collect();
        let shown = json!({"position": self.position, "size": size, "body": proven.body, "path": path});
        let title = format!("Event {} of {size}:\n{}", self.position, printable(&proven.body));
        context.output.show(&shown, |_| lines(title, &path))
    }
}

impl Consistency {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        let size = self.size.map_or_else(|| client.tree_size(), Ok)?;
        let path: Vec<_> = client.consistency(self.from, size)?.into_iter().map(Hash).collect();
        let title = format!("From {} events to {size}:", self.from);
        context.output.show(&json!({"from": self.from, "size": size, "path": path}), |_| lines(title, &path))
    }
}

fn lines(title: String, path: &[Hash]) -> String {
    path.iter().fold(title, |text, hash| format!("{text}\n{hash}"))
}
