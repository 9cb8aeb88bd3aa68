//! `graven study`

use graven_client::study::Ranked;
use graven_values::{Name, Result};

use super::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The best trials
    Top {
        study: Name,
        /// How many [default: the study's top]
        #[arg(short)]
        n: Option<u32>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self::Top { study, n } = self;
        context.output.show(&*context.client()?.top(&study, n)?, leaderboard)
    }
}

pub fn leaderboard(top: &[Ranked]) -> String {
    let with_models = top.iter().any(|trial| trial.model.is_some());
    let header: Vec<_> =
        ["trial", "value"].into_iter().chain(with_models.then_some("model")).chain(["parameters"]).collect();
    let rows = top.iter().map(|trial| {
        let model = with_models.then(|| text::or_blank(trial.model.as_ref()));
        [trial.number.to_string(), text::number(trial.value.0)]
            .into_iter()
            .chain(model)
            .chain([text::params(&trial.params)])
    });
    text::table(&header, rows)
}
