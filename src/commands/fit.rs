//! `graven fit`

use std::path::PathBuf;
use std::time::Duration;

use graven_domain::gate::Condition;
use graven_learners::{Metric, Options, Task};
use graven_values::{Code, Name, Result};
use graven_workers::fit::{Fit, FitRequest, Progress, Report, own, usual_budget};

use super::{Answer, study};
use crate::context::{Context, stop_on_signal};
use crate::output::{note, progress_bar};
use crate::{input, text};

#[derive(clap::Args)]
pub struct Args {
    /// A CSV, TSV or JSON Lines file, which may be gzipped, or a Parquet or xlsx file
    table: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COL")]
    target: String,
    /// How long the whole command may take [default: 10s, or 1h with --trials]
    #[arg(long, value_parser = input::duration, value_name = "DURATION")]
    budget: Option<Duration>,
    /// Stop after this many trials
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    trials: Option<u32>,
    /// The name of the model and its dataset [default: the file's]
    #[arg(long)]
    name: Option<Name>,
    /// binary, multiclass or regression [default: told from the target]
    #[arg(long)]
    task: Option<String>,
    /// What to tune for [default: log_loss, or rmse for a regression]
    #[arg(long)]
    metric: Option<String>,
    /// Learn from these columns alone
    #[arg(long, value_delimiter = ',', value_name = "COLS")]
    features: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_delimiter = ',', value_name = "COLS")]
    ignore: Vec<String>,
    /// Evaluate on this table, and not on rows held out of the first
    #[arg(long, value_name = "TABLE")]
    validation: Option<PathBuf>,
    /// Use only these operators; `graven operator list` shows all
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    operators: Vec<String>,
    /// Tune this one pipeline, as in 'one_hot > impute > scale > linear(l2=1)'
    #[arg(long, conflicts_with = "operators")]
    pipeline: Option<String>,
    /// Train on this many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    cores: Option<u16>,
    /// Train at most this many folds at once, which saves memory [default: --cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    concurrency: Option<u16>,
    /// How many trials the leaderboard shows
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    top: u32,
    /// Keep data and model only if this holds, as in 'accuracy>=0.9'; may be repeated
    #[arg(long, value_name = "CONDITION")]
    require: Vec<String>,
    #[arg(long, default_value_t = 0, value_name = "N", value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64))]
    seed: u64,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let mut request = self.request(context)?;
        if own::are_named(&request.options) {
            own::bring(&context.client()?, &mut request.options)?;
        }
        let fit = Fit::new(request)?;
        let (client, stop) = (context.client()?, stop_on_signal()?);
        fit.problem.notes().iter().for_each(|text| note(format!("note: {text}")));
        let (request, bar) = (&fit.request, progress_bar(1000));
        let show = |Progress { trials, best }| {
            let by_time = request.started.elapsed().div_duration_f64(request.budget);
            let by_trials = request.trials.map_or(0.0, |wanted| trials as f64 / wanted as f64);
            bar.set_position((1000.0 * by_time.max(by_trials)) as u64);
            bar.set_message(format!(
                "{trials} trials, best {} {}",
                fit.problem.metric(),
                text::or_blank(best.map(text::number))
            ));
        };
        let fitted = fit.run(&client, &stop, show).map_err(|error| match error.code {
            Code::Interrupted | Code::LeaseLost => {
                error.hint("the data and model were discarded; run the same command to start again")
            }
            _ => error,
        })?;
        drop(bar);
        let report = Report::new(&fit, fitted);
        report.notes[fit.problem.notes().len()..].iter().for_each(|text| note(format!("note: {text}")));
        context.output.show(&report, summary)?;
        Ok(report.passed.into())
    }

    fn request(self, context: &Context) -> Result<FitRequest> {
        let Self { target, features, ignore, seed, .. } = self;
        let task = self.task.map(|name| input::choice::<Task>(&name, "task")).transpose()?;
        let metric = self.metric.map(|name| input::choice::<Metric>(&name, "metric")).transpose()?;
        Ok(FitRequest {
            require: self.require.iter().map(|text| text.parse()).collect::<Result<Vec<Condition>>>()?,
            table: input::table_file(&self.table)?,
            validation: self.validation.as_deref().map(input::table_file).transpose()?,
            name: self.name.unwrap_or_else(|| input::name_of(&self.table)),
            options: Options {
                target,
                task,
                metric,
                features,
                ignore,
                seed,
                threads: self.cores.map_or_else(input::cores, usize::from),
                concurrency: self.concurrency.map(usize::from),
                operators: self.operators,
                pipeline: self.pipeline,
                own: Vec::new(),
            },
            started: context.started,
            budget: self.budget.unwrap_or(usual_budget(self.trials.is_some())),
            trials: self.trials.map(|trials| trials as usize),
            top: self.top,
        })
    }
}

fn summary(report: &Report) -> String {
    let scores: Vec<_> =
        report.metrics.iter().map(|(key, value)| format!("{key} {}", text::number(value.0))).collect();
    let mut lines = vec![
        format!(
            "Best of {} trials in study {}, by cross-validated {}:\n",
            report.trials, report.study, report.metric
        ),
        study::leaderboard::table(&report.top),
        format!(
            "\nTheir ensemble on {} rows that tuning never saw: {}",
            report.held_out_rows,
            scores.join(", ")
        ),
    ];
    lines.extend(report.checks.iter().map(text::check));
    lines.push(match report.model.as_ref().zip(report.commit) {
        None => "The data and the model were discarded.".to_owned(),
        Some((model, commit)) => {
            let refit = if report.refitted { ", refitted on all rows" } else { "" };
            format!("Registered {model}{refit}. The data is {}@{}.", report.dataset, commit.short())
        }
    });
    lines.join("\n")
}
