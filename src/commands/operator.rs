//! `graven operator`

use graven_files::write_space;
use graven_learners::operators::{Operator, find, library};
use graven_values::Result;

use super::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Every operator, with what it takes and gives and its search space
    List,
    /// One operator, with its search space as TOML
    Show { name: String },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let known = library();
        match self {
            Self::List => context.output.show(known.as_slice(), table),
            Self::Show { name } => context.output.show(find(&known, &name)?, described),
        }
    }
}

fn table(operators: &[Operator]) -> String {
    let rows = operators.iter().flat_map(|Operator { name, takes, gives, space, .. }| {
        let mut ranges = space.parameters().iter().map(|one| format!("{}: {}", one.name, one.range));
        let first = [name.clone(), takes.to_string(), gives.to_string(), ranges.next().unwrap_or_default()];
        [first].into_iter().chain(ranges.map(|range| [String::new(), String::new(), String::new(), range]))
    });
    text::table(&["operator", "takes", "gives", "search space"], rows)
}

fn described(operator: &Operator) -> String {
    let facts = text::facts([
        ("operator", operator.name.clone()),
        ("does", operator.about.clone()),
        ("takes", operator.takes.to_string()),
        ("gives", operator.gives.to_string()),
        ("usual", text::params(&operator.usual)),
    ]);
    text::printable(format!("{facts}\n\n{}", write_space(&operator.space)).trim_end())
}
