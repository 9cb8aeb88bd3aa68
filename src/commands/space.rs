//! `graven space`

use std::path::PathBuf;

use graven_client::run::RunFilter;
use graven_client::space::{Space, SpaceEdit};
use graven_files::{read_parameter, read_space, write_parameter, write_space};
use graven_values::{Error, Name, Parameter, Result};
use serde::Serialize;

use super::{Answer, run};
use crate::context::Context;
use crate::search::SearchArgs;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a space, or a new version of one, from a TOML file
    #[command(allow_missing_positional = true)]
    Define {
        /// [default: the name in the file, or the file's own]
        name: Option<Name>,
        file: PathBuf,
    },
    /// Every version, or those of one space
    List { name: Option<Name> },
    /// One version, as TOML
    Show {
        /// NAME or NAME@VERSION
        space: String,
    },
    /// Make a new version with some parameters changed
    Edit {
        name: Name,
        #[command(flatten)]
        edit: EditArgs,
    },
    /// What differs between two versions
    Diff { from: String, to: String },
    /// The combinations tried, across all studies that have used the space
    Tried {
        name: Name,
        #[command(flatten)]
        search: SearchArgs,
    },
    /// Save a combination under a name, or change some of its values
    Combination {
        /// NAME or NAME@VERSION
        space: String,
        name: Name,
        /// Such as lr=0.01
        #[arg(value_name = "NAME=VALUE", required = true)]
        values: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct EditArgs {
    /// Add or replace a parameter, as in 'lr = { min = 1e-4, max = 1, log = true }'; may be repeated
    #[arg(long, value_name = "PARAMETER")]
    set: Vec<String>,
    /// Remove a parameter; may be repeated
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
}

impl EditArgs {
    pub fn read(self) -> Result<SpaceEdit> {
        Ok(SpaceEdit {
            set: self.set.iter().map(|text| read_parameter(text)).collect::<Result<_>>()?,
            remove: self.remove,
        })
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let output = context.output;
        match self {
            Self::Define { name, file } => {
                let read = read_space(&input::read(&file)?, &file)?;
                let name = name.or(read.name).unwrap_or_else(|| input::name_of(&file));
                output.show(&context.client()?.define_space(&name, &read.space)?, |space| {
                    format!("Defined {}.", space.key())
                })
            }
            Self::List { name } => {
                let row = |space: &Space| {
                    [
                        space.key(),
                        space.parameters.parameters().len().to_string(),
                        text::time(space.created),
                        space.reason.clone(),
                    ]
                };
                let spaces = context.client()?.spaces(name.as_ref())?;
                output.show(&spaces, |spaces| {
                    text::table(&["space", "parameters", "created", "how"], spaces.iter().map(row))
                })
            }
            Self::Show { space } => output.show(&context.client()?.space(&space)?, as_toml),
            Self::Edit { name, edit } => {
                let client = context.client()?;
                let before = client.space(&name)?;
                let edit = edit.read()?;
                if edit == SpaceEdit::default() {
                    return Err(Error::invalid("the edit changes nothing").hint("give --set or --remove"));
                }
                output
                    .show(&client.edit_space(&name, &edit)?, |after| Changes::between(&before, after).text())
            }
            Self::Diff { from, to } => {
                let client = context.client()?;
                output.show(&Changes::between(&client.space(&from)?, &client.space(&to)?), Changes::text)
            }
            Self::Tried { name, search } => {
                run::list(context, &RunFilter { space: Some(name), ..RunFilter::default() }, search)
            }
            Self::Combination { space, name, values } => {
                let client = context.client()?;
                let params = input::assignments(&values, &client.space(&space)?.parameters)?;
                output.show(&client.save_combination(&space, &name, &params)?, as_toml)
            }
        }
    }
}

fn as_toml(space: &Space) -> String {
    let saved = space
        .combinations
        .iter()
        .map(|one| format!("\n# combination {}: {}", one.name, text::params(&one.params).replace('\n', " ")));
    text::printable(&format!(
        "# {}\n{}{}",
        space.key(),
        write_space(&space.parameters).trim_end(),
        saved.collect::<String>()
    ))
}

#[derive(Serialize)]
pub struct Changes {
    from: String,
    to: String,
    added: Vec<Parameter>,
    removed: Vec<Parameter>,
    modified: Vec<Modified>,
}

#[derive(Serialize)]
struct Modified {
    name: String,
    from: Parameter,
    to: Parameter,
}

impl Changes {
    pub fn between(from: &Space, to: &Space) -> Self {
        let only = |one: &Space, other: &Space| {
            one.parameters
                .parameters()
                .iter()
                .filter(|own| other.parameters.get(&own.name).is_none())
                .cloned()
                .collect()
        };
        let modified = from.parameters.parameters().iter().filter_map(|old| {
            let new = to.parameters.get(&old.name).filter(|new| *new != old)?;
            Some(Modified { name: old.name.clone(), from: old.clone(), to: new.clone() })
        });
        Self {
            from: from.key(),
            to: to.key(),
            added: only(to, from),
            removed: only(from, to),
            modified: modified.collect(),
        }
    }

    pub fn text(&self) -> String {
        let line = |sign, parameter: &Parameter| {
            format!("\n{sign} {} = {}", parameter.name, write_parameter(parameter))
        };
        let modified = self.modified.iter().flat_map(|one| [line('-', &one.from), line('+', &one.to)]);
        let lines: String = self
            .removed
            .iter()
            .map(|one| line('-', one))
            .chain(modified)
            .chain(self.added.iter().map(|one| line('+', one)))
            .collect();
        text::printable(&if lines.is_empty() {
            "The space is the same.".to_owned()
        } else {
            format!("{} to {}{lines}", self.from, self.to)
        })
    }
}
