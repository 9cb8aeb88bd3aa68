//! `graven market islands` and `graven market anchors`

use graven_client::Client;
use graven_client::market::{Island, Wanted};
use graven_domain::gate::Condition;
use graven_values::{Error, IslandId, Result};

use super::learnware::gist;
use crate::commands::Answer;
use crate::context::Context;
use crate::text;

const SHOWN_FEATURES: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// Only this one
    island: Option<IslandId>,
    /// Set what it asks of new models, as in 'accuracy>=0.9'; may be repeated (for an admin)
    #[arg(long, value_name = "CONDITION", requires = "island")]
    require: Vec<String>,
}

#[derive(clap::Args)]
pub struct AnchorArgs {
    /// [default: the only one]
    island: Option<IslandId>,
    /// How many to show
    #[arg(short, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100))]
    n: u32,
}

impl Args {
    pub fn run(self, context: &Context, market: &Client) -> Result<Answer> {
        let require = self.require.iter().map(|text| text.parse()).collect::<Result<Vec<Condition>>>()?;
        if let Some(island) = self.island.filter(|_| !require.is_empty()) {
            market.set_threshold(island, &require)?;
        }
        let islands = match self.island {
            Some(island) => vec![market.island(island)?],
            None => market.islands()?,
        };
        let shown = if self.island.is_some() { usize::MAX } else { SHOWN_FEATURES };
        let header = ["island", "learnwares", "predicts", "from", "topics", "requires"];
        context
            .output
            .show(&islands, |islands| text::table(&header, islands.iter().map(|one| row(one, shown))))
    }
}

fn row(island: &Island, shown: usize) -> [String; 6] {
    let features = &island.layout.features;
    let more = (features.len() > shown).then(|| format!(" and {} more", features.len() - shown));
    [
        island.island.to_string(),
        island.members.to_string(),
        island.layout.target.name.clone(),
        text::list(features.iter().take(shown).map(|feature| &feature.name)) + &text::or_blank(more),
        text::list(&island.topics),
        text::list(&island.require),
    ]
}

impl AnchorArgs {
    pub fn run(self, context: &Context, market: &Client) -> Result<Answer> {
        let island = self.island.map_or_else(|| only_island(market), Ok)?;
        let anchors = market.anchors(&Wanted::default(), island, &[], self.n)?;
        context.output.show(&anchors, |anchors| {
            if anchors.is_empty() {
                return format!("Island {island} has no learnwares.");
            }
            let rows = anchors.iter().map(|one| [one.learnware.to_string(), one.model.clone(), gist(one)]);
            text::table(&["learnware", "model", "description"], rows)
        })
    }
}

fn only_island(market: &Client) -> Result<IslandId> {
    match &market.islands()?[..] {
        [only] => Ok(only.island),
        [] => {
            Err(Error::not_found("the market has no islands yet")
                .hint("the first `market publish` founds one"))
        }
        several => Err(Error::invalid(format!("the market has {} islands", several.len()))
            .hint("name one; `graven market islands` lists them")),
    }
}
