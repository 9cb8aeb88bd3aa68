//! `graven operator`

use std::path::{Path, PathBuf};

use graven_files::{read_space, write_space};
use graven_learners::operators::{Operator, Program, find, library};
use graven_values::{Code, Name, OrFail, Result};
use graven_workers::fit::own::{self, Definition};

use super::Answer;
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Every operator, with what it takes and gives and its search space
    List,
    /// One operator, with its search space as TOML
    Show { name: String },
    /// Add a learner of your own, or a new version of one
    Add {
        name: Name,
        /// A text file that the command needs, such as its script; may be repeated
        #[arg(long, value_name = "FILE")]
        file: Vec<PathBuf>,
        /// A TOML file with the parameters to tune
        #[arg(long, value_name = "FILE")]
        space: Option<PathBuf>,
        /// features, dense or scaled
        #[arg(long, default_value = "scaled", value_name = "FORM")]
        takes: String,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let known = || -> Result<_> { Ok([library(), own::registered(&context.client()?)?].concat()) };
        match self {
            Self::List => context.output.show(known()?.as_slice(), table),
            Self::Show { name } => context.output.show(find(&known()?, &name)?, described),
            Self::Add { name, file, space, takes, command } => {
                let space = space.map(|file| read_space(&input::read(&file)?, &file)).transpose()?;
                let definition = Definition {
                    takes: input::choice(&takes, "form")?,
                    space: space.map(|read| read.space).unwrap_or_default(),
                    program: Program {
                        command,
                        files: file.iter().map(|file| named_text(file)).collect::<Result<_>>()?,
                    },
                };
                context.output.show(&definition.register(&context.client()?, &name)?, described)
            }
        }
    }
}

fn named_text(file: &Path) -> Result<(String, String)> {
    let text = String::from_utf8(input::read(file)?)
        .or_fail(Code::InvalidInput, format!("{} is not text", file.display()))?;
    Ok((file.file_name().unwrap_or_default().to_string_lossy().into_owned(), text))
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
