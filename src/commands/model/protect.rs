//! `graven model protect`

use graven_domain::model::PRODUCTION;
use graven_domain::protection::Rule;
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// One model [default: all, present and future]
    name: Option<Name>,
    #[arg(long, default_value = PRODUCTION)]
    alias: Name,
    /// Lift the rule
    #[arg(long)]
    off: bool,
    /// Show the rules, and change none
    #[arg(long, conflicts_with_all = ["name", "alias", "off"])]
    list: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        if !self.list {
            client.protect_alias(&Rule { model: self.name, alias: self.alias }, !self.off)?;
        }
        let row = |Rule { model, alias }: &Rule| {
            [alias.to_string(), model.as_ref().map_or_else(|| "(all models)".to_owned(), Name::to_string)]
        };
        context.output.show(&*client.protected_aliases()?, |rules| match rules {
            [] => "No alias is protected.".to_owned(),
            _ => text::table(&["protected alias", "model"], rules.iter().map(row)),
        })
    }
}
