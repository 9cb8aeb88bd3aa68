//! `graven study top`, and how a leaderboard looks.

use graven_client::study::Ranked;
use graven_domain::metric::Objective;
use graven_values::{Direction, Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    study: Name,
    /// How many [default: the study's top]
    #[arg(short)]
    n: Option<u32>,
    /// Rank by this metric, lowest first
    #[arg(long, value_name = "METRIC", group = "by")]
    minimize: Option<String>,
    /// Rank by this metric, highest first
    #[arg(long, value_name = "METRIC", group = "by")]
    maximize: Option<String>,
    /// The trials that no other beats in every objective
    #[arg(long, group = "by", conflicts_with = "n")]
    pareto: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        if self.pareto {
            return context.output.show(&*client.pareto_front(&self.study)?, with_metrics);
        }
        let by = |metric: Option<String>, direction| metric.map(|metric| Objective { metric, direction });
        let by = by(self.minimize, Direction::Minimize).or(by(self.maximize, Direction::Maximize));
        context.output.show(&*client.top(&self.study, self.n, by.as_ref())?, table)
    }
}

pub fn table(top: &[Ranked]) -> String {
    lay_out(top, "value", |trial| text::number(trial.value.0))
}

pub fn with_metrics(top: &[Ranked]) -> String {
    lay_out(top, "metrics", |trial| text::metrics(&trial.metrics))
}

fn lay_out(top: &[Ranked], heading: &str, score: impl Fn(&Ranked) -> String) -> String {
    let row = |trial: &Ranked| {
        [
            trial.number.to_string(),
            text::or_blank(trial.run),
            score(trial),
            text::or_blank(trial.model.as_ref()),
            text::params(&trial.params),
        ]
    };
    text::table(&["trial", "run", heading, "model", "parameters"], top.iter().map(row))
}
