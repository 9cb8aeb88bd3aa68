//! `graven market reuse`

use std::path::PathBuf;

use graven_client::Client;
use graven_models::Trust;
use graven_values::{Error, LearnwareId, Name, Result};
use graven_workers::market::reuse::{Request, Reused, reuse};

use super::{table, tell};
use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    /// One or more, as a search prints them
    #[arg(required = true, value_name = "LEARNWARE[=WEIGHT]")]
    learnwares: Vec<String>,
    /// Your labelled rows, to choose a method by and to adapt to; they stay here
    #[arg(long, value_name = "TABLE")]
    data: Option<PathBuf>,
    /// Their column of labels [default: the island's]
    #[arg(long, value_name = "COL", requires = "data")]
    target: Option<String>,
    /// single, ensemble, selector, fine-tune or augment [default: with labels, the best by cross-validation]
    #[arg(long)]
    method: Option<String>,
    /// The name of the new model [default: reused- and a hash of the learnwares]
    #[arg(long)]
    name: Option<Name>,
    /// Run the learnwares' own commands, if they have any
    #[arg(long)]
    allow_commands: bool,
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl Args {
    pub fn run(
        self,
        context: &Context,
        home: &Client,
        market: &Client,
        url: Option<String>,
    ) -> Result<Answer> {
        let request = Request {
            learnwares: self.learnwares.iter().map(|typed| weighted(typed)).collect::<Result<_>>()?,
            method: self.method.as_deref().map(str::parse).transpose()?,
            data: self.data.as_deref().map(table).transpose()?,
            target: self.target,
            name: self.name,
            market: url,
            trust: Trust { commands: self.allow_commands },
            threads: input::cores(),
            seed: self.seed,
        };
        let reused = reuse(home, market, &request)?;
        tell(&reused.notes);
        context.output.show(&reused, summary)
    }
}

fn weighted(typed: &str) -> Result<(LearnwareId, Option<f64>)> {
    let Some((id, weight)) = typed.split_once('=') else { return Ok((typed.parse()?, None)) };
    let no_weight =
        |_| Error::invalid(format!("{weight:?} is not a weight")).hint(format!("write it as {id}=0.7"));
    Ok((id.parse()?, Some(weight.parse().map_err(no_weight)?)))
}

fn summary(reused: &Reused) -> String {
    let Reused { model, method, tried, .. } = reused;
    let done = text::printable(&format!("Registered {model}, by the method {method}."));
    if tried.is_empty() {
        return done;
    }
    let mut tried: Vec<_> = tried.iter().collect();
    tried.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let rows = tried.into_iter().map(|(method, error)| [method.clone(), text::number(error.0)]);
    format!("{}\n\n{done}", text::table(&["method", "cross-validated error"], rows))
}
