//! The options that filter and sort a list of runs or models.

use graven_client::Search;

#[derive(clap::Args)]
pub struct SearchArgs {
    /// Only those for which this holds, as in 'lr < 0.1' or 'optimizer = adam'; may be repeated
    #[arg(long = "where", visible_alias = "filter", value_name = "CONDITION")]
    filters: Vec<String>,
    /// Sort by this parameter or metric, lowest first [default: oldest first]
    #[arg(long, value_name = "KEY")]
    pub sort: Option<String>,
    /// Highest, or newest, first
    #[arg(long, visible_alias = "reverse")]
    desc: bool,
    /// At most this many
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

impl From<SearchArgs> for Search {
    fn from(SearchArgs { filters, sort, desc, limit }: SearchArgs) -> Self {
        Self { filters, sort, reverse: desc, limit }
    }
}
