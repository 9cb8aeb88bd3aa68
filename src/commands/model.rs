//! `graven model`

use graven_client::model::Model;
use graven_values::{Name, Result};

use super::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Every version, or those of one model
    List { name: Option<Name> },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self::List { name } = self;
        let models = context.client()?.models(name.as_ref())?;
        context.output.show(&models, |models| {
            text::table(&["model", "score", "data", "size", "created"], models.iter().map(row))
        })
    }
}

fn row(model: &Model) -> [String; 5] {
    let score = model.table.as_ref().and_then(|table| {
        Some(format!("{} {}", table.metric, text::number(model.metrics.get(&table.metric)?.0)))
    });
    let data = model
        .trained_on
        .as_ref()
        .map(|data| format!("{}@{}", data.dataset, model.merged_as.unwrap_or(data.commit).short()));
    [
        model.model.clone(),
        text::or_blank(score),
        text::or_blank(data),
        text::bytes(model.files.bytes),
        text::time(model.created),
    ]
}
