//! `graven market publish`

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_models::Trust;
use graven_values::{Code, IslandId, LearnwareId, Result};
use graven_workers::market::publish::{Lineage, Offer, Offered, Request, publish};

use super::spec::Sketching;
use super::{table, tag_list, tell};
use crate::commands::{Answer, model};
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    /// A registered model, or the path of an .onnx file or a model folder
    model: String,
    /// The table that it learned from; only a sketch of it is sent
    #[arg(long, value_name = "TABLE")]
    data: PathBuf,
    /// The column that it predicts [default: the model's own]
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// Any tags; `graven market tags` shows the library
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
    /// What it does, for those who search
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
    description: String,
    /// Join this island [default: the most alike, or a new one]
    #[arg(long, value_name = "ID")]
    island: Option<IslandId>,
    /// Score it on this table, which it has not learned from
    #[arg(long, value_name = "TABLE")]
    validation: Option<PathBuf>,
    /// Keep the model's earlier version on the market
    #[arg(long)]
    new: bool,
    /// Publish it as the next version of this learnware
    #[arg(long, value_name = "LEARNWARE", conflicts_with = "new")]
    replaces: Option<LearnwareId>,
    #[command(flatten)]
    sketching: Sketching,
    /// Send this sketch, from `graven market spec`
    #[arg(long, value_name = "FILE", conflicts_with = "kind")]
    spec: Option<PathBuf>,
    /// Run the model's own command, if it has one
    #[arg(long)]
    allow_commands: bool,
}

impl Args {
    pub fn run(self, context: &Context, home: &Client, market: &Client) -> Result<Answer> {
        let data = table(&self.data)?;
        let request = Request {
            recipe: self.sketching.recipe(&self.data, &data)?,
            data,
            validation: self.validation.as_deref().map(table).transpose()?,
            model: offered(home, &self.model)?,
            target: self.target,
            tags: tag_list(&self.tags),
            description: self.description,
            island: self.island,
            lineage: match self.replaces {
                Some(earlier) => Lineage::Replaces(earlier),
                None if self.new => Lineage::New,
                None => Lineage::ByName,
            },
            sketch: self.spec.as_deref().map(input::read).transpose()?,
            trust: Trust { commands: self.allow_commands },
            threads: input::cores(),
        };
        let offer = publish(home, market, &request)?;
        tell(&offer.notes);
        context.output.show(&offer, summary)
    }
}

/// A bare word is a registered model's name, even beside a folder that is called the same.
fn offered(home: &Client, typed: &str) -> Result<Offered> {
    let path = Path::new(typed);
    match typed.parse().and_then(|wanted| model::find(home, &wanted)) {
        Ok(found) => Ok(Offered::Registered(Box::new(found))),
        Err(error) if error.code == Code::Unavailable => Err(error),
        Err(_) if path.exists() => Ok(Offered::Path(path.to_owned())),
        Err(error) if typed.contains('/') || typed.ends_with(".onnx") => input::read(path).and(Err(error)),
        Err(error) => Err(error),
    }
}

fn summary(offer: &Offer) -> String {
    let Offer { learnware, island, model, .. } = offer;
    let mut lines = vec![format!("Published {model} as learnware {learnware}.")];
    lines.push(match (offer.founded, offer.nearest) {
        (true, Some(nearest)) => format!("It founded island {island}. The nearest other is {nearest}."),
        (true, None) => format!("It founded island {island}."),
        (false, _) => format!("It joined island {island}."),
    });
    lines.extend(offer.replaced.map(|old| format!("It is version {}, and replaces {old}.", offer.version)));
    let rows = if offer.held_out { "held-out rows" } else { "rows that it may have learned from" };
    lines.push(format!("On {} {rows}: {}", offer.scored_rows, text::metrics(&offer.scores)));
    text::printable(&lines.join("\n"))
}
