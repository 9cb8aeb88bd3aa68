//! `graven model`

mod list;
mod protect;

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_client::model::{AliasMove, Model, NewModel};
use graven_domain::model::{Description, PRODUCTION};
use graven_domain::reference::ModelRef;
use graven_values::{Name, Real, Result, Value};
use serde_json::json;

use super::Answer;
use crate::compare::Comparison;
use crate::context::Context;
use crate::output::note;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Every version, or those of one model
    List {
        name: Option<Name>,
        #[command(flatten)]
        list: list::ListArgs,
    },
    /// The versions that have these words in their name, tags, aliases or metadata
    Search {
        words: Vec<String>,
        #[command(flatten)]
        list: list::ListArgs,
    },
    /// One version: how it came to be, and the history of its aliases
    Show { model: ModelRef },
    /// Where versions differ
    Compare {
        #[arg(num_args = 2.., required = true)]
        models: Vec<ModelRef>,
    },
    /// Register a file or folder that was made elsewhere
    Add {
        name: Name,
        path: PathBuf,
        #[command(flatten)]
        about: About,
        /// Such as accuracy=0.93; may be repeated
        #[arg(long, value_name = "KEY=NUMBER", value_parser = input::metric)]
        metric: Vec<(String, Real)>,
    },
    /// Write a version's files into a new folder
    Get { model: ModelRef, dir: PathBuf },
    /// Point an alias, such as production, at a version
    Alias {
        model: ModelRef,
        alias: Name,
        /// Why; it is kept in the alias's history
        #[arg(long, short = 'm')]
        reason: Option<String>,
        /// Take the alias away
        #[arg(long)]
        remove: bool,
    },
    /// Check that a version can be served, and point an alias at it
    Deploy {
        model: ModelRef,
        #[command(flatten)]
        to: Deployment,
    },
    /// Deploy the version that an alias named before
    Rollback {
        name: Name,
        #[command(flatten)]
        to: Deployment,
    },
    /// Let only an admin move an alias, and only to a version that passed a gate
    Protect(protect::Args),
    /// Change a version's tags and metadata
    Edit {
        model: ModelRef,
        #[command(flatten)]
        about: About,
        #[arg(long, value_delimiter = ',', value_name = "TAGS")]
        remove_tags: Vec<Name>,
    },
}

#[derive(clap::Args)]
pub struct About {
    #[arg(long, value_delimiter = ',')]
    tags: Vec<Name>,
    /// Such as framework=onnx; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = input::metadata)]
    meta: Vec<(String, Value)>,
}

#[derive(clap::Args)]
pub struct Deployment {
    #[arg(long, default_value = PRODUCTION)]
    alias: Name,
    /// Why; it is kept in the alias's history
    #[arg(long, short = 'm')]
    reason: Option<String>,
}

/// Says which version a bare name or an alias stood for.
pub fn find(client: &Client, wanted: &ModelRef) -> Result<Model> {
    client.model(wanted).inspect(|found| note(format!("using {}", found.model)))
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::List { name, list } => list.run(context, name, String::new()),
            Self::Search { words, list } => list.run(context, None, words.join(" ")),
            Self::Show { model } => show(context, &context.client()?, &model),
            Self::Compare { models } => {
                let client = context.client()?;
                let models = models.iter().map(|model| {
                    find(&client, model).map(|found| (found.model, found.metadata, found.metrics))
                });
                context.output.show(&Comparison::of(models.collect::<Result<_>>()?), Comparison::text)
            }
            Self::Add { name, path, about, metric } => {
                let client = context.client()?;
                let files = client.store_input(&mut input::folder(context, &path)?)?;
                let model = NewModel {
                    files,
                    metrics: metric.into_iter().collect(),
                    metadata: about.meta.into_iter().collect(),
                    tags: about.tags,
                    run: None,
                    data: None,
                };
                show(context, &client, &client.add_model(&name, &model)?)
            }
            Self::Get { model, dir } => get(context, &model, &dir),
            Self::Alias { model, alias, reason, remove } => {
                let client = context.client()?;
                let version = find(&client, &model)?.model.parse()?;
                client.move_alias(&version, &alias, remove, reason.as_deref())?;
                show(context, &client, &version)
            }
            Self::Deploy { model, to } => {
                let client = context.client()?;
                show(context, &client, &client.deploy(&model, &to.alias, to.reason.as_deref())?)
            }
            Self::Rollback { name, to } => {
                let client = context.client()?;
                show(context, &client, &client.roll_back(&name, &to.alias, to.reason.as_deref())?)
            }
            Self::Protect(args) => args.run(context),
            Self::Edit { model, about, remove_tags } => {
                let (client, metadata) = (context.client()?, about.meta.into_iter().collect());
                let change = Description {
                    add_tags: about.tags.into_iter().collect(),
                    remove_tags: remove_tags.into_iter().collect(),
                    metadata,
                };
                client.describe_model(&model, &change)?;
                show(context, &client, &model)
            }
        }
    }
}

fn get(context: &Context, model: &ModelRef, dir: &Path) -> Result<Answer> {
    let client = context.client()?;
    let found = find(&client, model)?;
    client.restore(&found.files, dir)?;
    let (erased, mut report) = (client.erased_files(&found.files)?, serde_json::json!(found));
    report["erased"] = serde_json::json!(erased);
    let written = text::files(found.files.files - erased.len() as u64);
    context
        .output
        .show(&report, |_| text::with_erased(format!("Wrote {written} to {}.", dir.display()), &erased))
}

fn show(context: &Context, client: &Client, wanted: &ModelRef) -> Result<Answer> {
    let (model, history) = (client.model(wanted)?, client.alias_history(wanted)?);
    let moved = |AliasMove { alias, to, reason, time, actor, .. }: &AliasMove| {
        let to = to.map_or_else(|| "was removed".to_owned(), |to| format!("moved to {}@{to}", model.name));
        (
            "history",
            format!(
                "{}: {alias} {to} by {actor}{}",
                text::time(*time),
                text::or_blank(reason.as_ref().map(|reason| format!(": {reason}")))
            ),
        )
    };
    let facts = [
        ("model", model.model.clone()),
        ("aliases", text::list(&model.aliases)),
        ("tags", text::list(&model.tags)),
        ("metrics", text::metrics(&model.metrics)),
        ("metadata", text::params(&model.metadata)),
        (
            "files",
            format!(
                "{}, {}, tree {}",
                model.files.files,
                text::bytes(model.files.bytes),
                model.files.root.short()
            ),
        ),
        ("trained on", list::data(&model)),
        ("began from", text::or_blank(model.warm_start.as_ref())),
        ("code", text::or_blank(model.source.as_ref().map(text::source))),
        ("study", text::or_blank(model.study.as_ref())),
        ("run", text::or_blank(model.run)),
        ("created", text::time(model.created)),
    ];
    let mut report = json!(model);
    report["alias_history"] = json!(history);
    context.output.show(&report, |_| text::facts(facts.into_iter().chain(history.iter().map(moved))))
}
