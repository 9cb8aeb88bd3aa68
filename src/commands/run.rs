//! `graven run`

use std::path::PathBuf;

use graven_client::run::{Process, Run, RunFilter};
use graven_domain::run::{Attachment, Script};
use graven_values::{Error, Name, Result, RunId};
use serde_json::json;

use super::Answer;
use crate::compare::Comparison;
use crate::context::Context;
use crate::search::SearchArgs;
use crate::{input, output, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Runs, across all studies or in one
    List {
        #[arg(long)]
        study: Option<Name>,
        /// What a script called its runs
        #[arg(long)]
        name: Option<Name>,
        /// running, waiting, completed, pruned, failed or stopped
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        search: SearchArgs,
    },
    /// One run: its parameters, metrics, code, use of resources, and how it ended
    Show { run: RunId },
    /// What a run printed
    Logs { run: RunId },
    /// Where runs differ
    Compare {
        #[arg(num_args = 2.., required = true)]
        runs: Vec<RunId>,
    },
    /// Write the code that a run ran into a new folder
    Source { run: RunId, dir: PathBuf },
    /// List the files that a script logged to a run, or write them into a new folder
    Files { run: RunId, dir: Option<PathBuf> },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::List { study, name, status, search } => {
                let status = status.map(|status| input::choice(&status, "status")).transpose()?;
                list(context, &RunFilter { study, name, status, space: None }, search)
            }
            Self::Show { run } => {
                let client = context.client()?;
                let (run, tail) = match (client.run(run)?, client.output(run)) {
                    // The rest of a run outlives the erasure of its output.
                    (run, Err(gone)) if gone.code == graven_values::Code::NotFound => (run, gone.message),
                    (run, output) => (run, text::tail(&output?)),
                };
                let mut report = json!(run);
                report["output_tail"] = json!(tail);
                context.output.show(&report, |_| {
                    format!("{}\n\n{}", facts(&run), text::printable(&tail)).trim_end().to_owned()
                })
            }
            Self::Logs { run } => {
                let printed = context.client()?.output(run)?;
                context.output.show(&json!({"run": run, "output": printed}), |_| {
                    output::as_printed(printed.trim_end_matches('\n'))
                })
            }
            Self::Compare { runs } => {
                let client = context.client()?;
                let runs = runs
                    .into_iter()
                    .map(|id| client.run(id).map(|run| (id.to_string(), run.params, run.metrics)));
                context.output.show(&Comparison::of(runs.collect::<Result<_>>()?), Comparison::text)
            }
            Self::Files { run, dir } => {
                let client = context.client()?;
                let files =
                    dir.map_or_else(|| client.attachments(run), |dir| client.restore_attachments(run, &dir))?;
                let row = |one: &Attachment| {
                    [one.path.clone(), one.files.files.to_string(), text::bytes(one.files.bytes)]
                };
                context
                    .output
                    .show(&files, |files| text::table(&["path", "files", "size"], files.iter().map(row)))
            }
            Self::Source { run, dir } => {
                let client = context.client()?;
                let source = client
                    .run(run)?
                    .source
                    .ok_or_else(|| Error::not_found(format!("run {run} ran no code of a user's")))?;
                client.restore(&source.tree, &dir)?;
                let (erased, mut report) = (client.erased_files(&source.tree)?, serde_json::json!(source));
                report["erased"] = serde_json::json!(erased);
                let wrote = format!("Wrote {} to {}.", text::source(&source), dir.display());
                context.output.show(&report, |_| text::with_erased(wrote.clone(), &erased))
            }
        }
    }
}

pub fn list(context: &Context, filter: &RunFilter, search: SearchArgs) -> Result<Answer> {
    let row = |run: &Run| {
        [
            run.run.to_string(),
            part_of(run),
            run.status.to_string(),
            text::metrics(&run.metrics),
            text::params(&run.params),
        ]
    };
    let runs = context.client()?.runs(filter, &search.into())?;
    context.output.show(&runs, |runs| {
        text::table(&["run", "of", "status", "metrics", "parameters"], runs.iter().map(row))
    })
}

fn part_of(run: &Run) -> String {
    let trial = run.study.as_ref().zip(run.number).map(|(study, number)| format!("{study} #{number}"));
    let step = run.step.as_ref().map(|step| format!("step {step}"));
    text::or_blank(trial.or(step).or_else(|| run.name.as_ref().map(Name::to_string)))
}

pub fn facts(run: &Run) -> String {
    text::facts([
        ("run", format!("{} ({})", run.run, part_of(run))),
        (
            "status",
            format!(
                "{}{}",
                run.status,
                text::or_blank(run.reason.as_ref().map(|reason| format!(": {reason}")))
            ),
        ),
        ("attempt", text::or_blank((run.attempt > 1).then_some(run.attempt))),
        ("sampler", text::or_blank(run.sampler.as_ref())),
        ("parameters", text::params(&run.params)),
        ("metrics", text::metrics(&run.metrics)),
        ("tags", text::list(run.tags.iter().map(|(key, value)| format!("{key}={value}")))),
        ("model", text::or_blank(run.model.as_ref())),
        ("began from", text::or_blank(run.warm_start.as_ref())),
        ("code", text::or_blank(run.source.as_ref().map(text::source))),
        ("script", text::or_blank(run.script.as_ref().map(script))),
        ("started", text::time(run.started)),
        ("used", text::or_blank(run.process.as_ref().map(usage))),
    ])
}

fn script(Script { path, commit, edited }: &Script) -> String {
    let commit = commit.as_ref().map(|commit| format!(" at git commit {commit}"));
    format!("{path}{}{}", text::or_blank(commit), if *edited { ", with edits" } else { "" })
}

fn usage(process: &Process) -> String {
    let time = format!("{:.2} s, {:.2} s of CPU", process.seconds, process.cpu_seconds);
    // A small process that ends at once is gone before its memory is sampled.
    let memory = (process.peak_memory_bytes > 0)
        .then(|| format!("{} of memory", text::bytes(process.peak_memory_bytes)));
    let gpu = process.gpu_mean_percent.zip(process.gpu_peak_memory_bytes);
    let gpu = gpu.map(|(percent, bytes)| format!("{percent:.0}% of GPU with {}", text::bytes(bytes)));
    text::list([Some(time), memory, gpu].into_iter().flatten())
}
