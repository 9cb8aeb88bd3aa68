//! `graven audit erase`

use graven_client::erase::{Erased, Target};
use graven_domain::reference::ModelRef;
use graven_values::{Error, Result, RunId};

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

/// The most items of one list that are printed. `--json` has them all.
const SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("erased").args(["data", "model", "run"]).required(true))]
pub struct Args {
    /// A file, or all in a folder, in every version of a dataset
    #[arg(long, num_args = 2, value_names = ["REPO", "PATH"], action = clap::ArgAction::Set)]
    data: Vec<String>,
    /// A model's files, and those of the tested model that it was refitted from
    #[arg(long, value_name = "NAME@VERSION")]
    model: Option<ModelRef>,
    /// All that a run printed
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
    /// Why. It stays in the log for good
    #[arg(long, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Only show what would be erased
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let target = match (&self.data[..], self.model, self.run) {
            ([dataset, path], ..) => Target::Data { dataset: dataset.parse()?, path: path.clone() },
            (_, Some(model), _) => Target::Model(model),
            (.., Some(run)) => Target::Output(run),
            _ => return Err(Error::invalid("nothing says what to erase")),
        };
        let erased = context.client()?.erase(&target, &self.reason.unwrap_or_default(), self.dry_run)?;
        context.output.show(&erased, |erased| describe(&target, erased, self.dry_run))
    }
}

fn describe(target: &Target, erased: &Erased, dry_run: bool) -> String {
    let subject = match target {
        Target::Data { dataset, .. } => format!("{} from {dataset}", listed(&erased.paths)),
        Target::Model(model) => format!("model {model}"),
        Target::Output(run) => format!("the output of run {run}"),
    };
    let learnwares =
        erased.learnwares.iter().map(|it| format!("{} ({}, by {})", it.learnware, it.model, it.publisher));
    let lists = [
        ("With equal content, and so also", &erased.equal_paths),
        ("In versions", &erased.versions),
        ("And from", &erased.holders),
        ("Models built on it, which stay", &erased.models),
        ("Models with the same files, which stay", &erased.copies),
        ("Learnwares that you may want to withdraw", &learnwares.collect()),
    ];
    let mut lines = vec![format!("{} {subject}.", if dry_run { "Would erase" } else { "Erased" })];
    lines.extend(
        lists.iter().filter(|(_, all)| !all.is_empty()).map(|(what, all)| format!("{what}: {}", listed(all))),
    );
    if matches!(target, Target::Data { .. }) {
        lines.push("Copies in other datasets, in learnwares and in earlier exports stay.".to_owned());
    }
    lines.extend(dry_run.then(|| "Nothing was changed.".to_owned()));
    text::printable(&lines.join("\n"))
}

fn listed(all: &[String]) -> String {
    let more = (all.len() > SHOWN).then(|| format!("and {} more", all.len() - SHOWN));
    text::list(all.iter().take(SHOWN).chain(&more))
}
