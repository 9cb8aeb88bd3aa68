//! `graven market search`

use std::path::PathBuf;

use graven_client::Client;
use graven_client::market::Wanted;
use graven_models::Trust;
use graven_values::{IslandId, Result};
use graven_workers::market::search::{Findings, Method, Request, search};
use graven_workers::market::{Recipe, Spec};

use super::learnware::gist;
use super::spec::Sketching;
use super::{tag_list, tell};
use crate::commands::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    /// What the model should do
    text: Vec<String>,
    /// Only learnwares with all of these tags
    #[arg(long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Your table; models are fetched and tested on it here
    #[arg(long, value_name = "TABLE")]
    data: Option<PathBuf>,
    /// Its column of labels [default: the island's, if the table has it]
    #[arg(long, value_name = "COL", requires = "data")]
    target: Option<String>,
    /// Send a sketch of the table, which the market uses and does not store
    #[arg(long)]
    share_spec: bool,
    #[command(flatten)]
    sketching: Sketching,
    /// Send this sketch, from `graven market spec`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kind", "ignore"])]
    spec: Option<PathBuf>,
    /// Search this island [default: the one that suits the table]
    #[arg(long, value_name = "ID")]
    island: Option<IslandId>,
    /// How many to show
    #[arg(short, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100))]
    n: u32,
    /// Also test learnwares that run a command of their owner's on this machine
    #[arg(long)]
    allow_commands: bool,
}

impl Args {
    pub fn run(self, context: &Context, market: &Client) -> Result<Answer> {
        let data = self.data.as_deref().map(super::table).transpose()?;
        let shared = match (&self.spec, self.data.as_ref().zip(data.as_ref())) {
            (Some(file), _) => Some(Spec::Given(input::read(file)?)),
            _ if !self.share_spec => None,
            (None, Some((path, table))) => Some(Spec::Built(self.sketching.recipe(path, table)?)),
            (None, None) => Some(Spec::Built(Recipe::default())),
        };
        let request = Request {
            wanted: Wanted { text: self.text.join(" "), tags: tag_list(&self.tags) },
            data,
            target: self.target,
            shared,
            island: self.island,
            n: self.n,
            trust: Trust { commands: self.allow_commands },
            threads: input::cores(),
        };
        let findings = search(market, &request)?;
        tell(&findings.notes);
        context.output.show(&findings, summary)
    }
}

pub fn table(findings: &Findings) -> String {
    let rows = findings.results.iter().map(|hit| {
        let here = hit.metrics.as_ref().and_then(|metrics| metrics.get("skill"));
        [
            hit.about.learnware.to_string(),
            hit.about.model.clone(),
            format!("{:.3}", hit.score),
            text::or_blank(
                here.filter(|_| findings.method == Method::Both).map(|skill| format!("{:.3}", skill.0)),
            ),
            gist(&hit.about),
        ]
    });
    text::table(&["learnware", "model", "score", "skill here", "description"], rows)
}

fn summary(findings: &Findings) -> String {
    let Findings { tested, mixture, .. } = findings;
    let Some((island, best)) = findings.island.zip(findings.results.first()) else {
        let nearest = findings.nearest.map(|nearest| format!(" The nearest island is {nearest}."));
        return format!("No match.{}", text::or_blank(nearest));
    };
    let how = match findings.method {
        Method::Words => "By tags and words:".to_owned(),
        Method::Anchors => {
            format!("On island {island}, by {tested} tested here. Only their metrics were sent:")
        }
        Method::Sketch => format!("On island {island}, by the sketch that was sent:"),
        Method::Both => format!("On island {island}, by the sketch that was sent and {tested} tested here:"),
    };
    let mut lines = vec![how, table(findings), String::new()];
    if !findings.good_fit {
        lines.push("Nothing fits well: expect little from these as they are.".to_owned());
    }
    lines.push(format!("The best:  graven market reuse {}", best.about.learnware));
    if mixture.len() > 1 {
        let parts: Vec<_> =
            mixture.iter().map(|part| format!("{}={:.3}", part.learnware, part.weight)).collect();
        lines.push(format!("A mixture: graven market reuse {}", parts.join(" ")));
    }
    lines.join("\n")
}
