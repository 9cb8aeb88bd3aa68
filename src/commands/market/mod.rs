//! `graven market`

mod islands;
mod learnware;
mod publish;
mod reuse;
mod search;
mod spec;
mod tags;

use std::path::{Path, PathBuf};

use graven_table::Table;
use graven_values::{LearnwareId, Result};
use graven_workers::market::{tag_list, with_market_settings};

pub use search::table as results;

use super::Answer;
use crate::context::Context;
use crate::input;
use crate::output::note;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Use someone else's market, with the token in GRAVEN_MARKET_TOKEN [env: GRAVEN_MARKET_URL]
    #[arg(long, global = true, value_name = "URL")]
    market: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Offer a model with a sketch of its data; exit 1 if it fails the quality check
    Publish(publish::Args),
    /// Find models by words, or by how they suit your table, which stays here
    Search(search::Args),
    /// Make a model of your own from learnwares
    Reuse(reuse::Args),
    /// The sketch of a table, exactly as it would be sent
    Spec(spec::Args),
    /// One learnware
    Show { learnware: LearnwareId },
    /// Write a learnware's files into a new folder
    Get { learnware: LearnwareId, dir: PathBuf },
    /// Take a learnware of yours off the market
    Withdraw {
        learnware: LearnwareId,
        /// Why; it is kept in the market's log
        #[arg(long, short = 'm')]
        reason: Option<String>,
    },
    /// The tasks that the market has models for
    Islands(islands::Args),
    /// The learnwares that represent an island, which a search tests first
    Anchors(islands::AnchorArgs),
    /// The tag library
    Tags {
        #[command(subcommand)]
        change: Option<tags::Change>,
    },
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let elsewhere = context.other_market(self.market)?;
        let own = || context.client();
        let market = elsewhere.as_ref().map_or_else(own, |(_, market)| Ok(market.clone()))?;
        let home = || if elsewhere.is_some() { own() } else { Ok(market.clone()) };
        let answer = match self.command {
            Command::Publish(args) => args.run(context, &home()?, &market),
            Command::Search(args) => args.run(context, &market),
            Command::Reuse(args) => {
                args.run(context, &home()?, &market, elsewhere.as_ref().map(|(url, _)| url.clone()))
            }
            Command::Spec(args) => args.run(context, &market),
            Command::Show { learnware } => learnware::show(context, &market, learnware),
            Command::Get { learnware, dir } => learnware::get(context, &market, learnware, &dir),
            Command::Withdraw { learnware, reason } => {
                learnware::withdraw(context, &market, learnware, reason.as_deref())
            }
            Command::Islands(args) => args.run(context, &market),
            Command::Anchors(args) => args.run(context, &market),
            Command::Tags { change } => tags::run(context, &market, change),
        };
        answer.map_err(|error| if elsewhere.is_some() { with_market_settings(error) } else { error })
    }
}

fn table(path: &Path) -> Result<Table> {
    input::table_file(path)?.parse()
}

fn tell(notes: &[String]) {
    notes.iter().for_each(|text| note(format!("note: {text}")));
}
