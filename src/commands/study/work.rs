//! Runs a study's trials here, showing progress, and reports how the study ended.

use graven_client::run::RunFilter;
use graven_client::study::{Ranked, Study};
use graven_client::{Client, Search};
use graven_domain::job::{Code as JobCode, Job};
use graven_domain::run::RunStatus;
use graven_values::{Code, Error, Name, Result, RunId};
use graven_workers::tune::{TrialEnd, Tune, Workplace};
use serde::Serialize;

use super::leaderboard;
use crate::commands::Answer;
use crate::context::{Context, stop_on_signal};
use crate::output::{note, progress_bar};
use crate::text;

#[derive(Serialize)]
struct Report {
    study: Name,
    trials: u64,
    completed: u64,
    pruned: u64,
    failed: u64,
    /// Why the study ended. Null if another process is still at work on it.
    reason: Option<String>,
    best: Option<Ranked>,
    top: Vec<Ranked>,
    /// With several objectives.
    pareto_front: Option<Vec<Ranked>>,
    /// Where no trial completed, the last that failed.
    failure: Option<Failure>,
}

#[derive(Serialize)]
struct Failure {
    run: RunId,
    reason: Option<String>,
    output: String,
}

pub fn workplace(context: &Context, job: Job) -> Result<Workplace> {
    Workplace::new(job, context.named_home().as_slice())
}

/// For a command that has no file of the study's, and so runs what the log says.
pub fn recorded_workplace(context: &Context, study: &Study) -> Result<Workplace> {
    let no_command = || {
        Error::invalid(format!("study \"{}\" has no command to run", study.study))
            .hint("this works on studies of `graven tune`")
    };
    let job = study.job.clone().ok_or_else(no_command)?;
    let (JobCode::Folder { path: place } | JobCode::Git { url: place, .. }) = &job.code;
    note(format!("running the study's command with the code in {place}"));
    workplace(context, job)
}

/// With `until`, runs only what is queued, until that run has ended.
pub fn run(client: &Client, study: &Study, workplace: Workplace, until: Option<RunId>) -> Result<()> {
    let (stop, bar) = (stop_on_signal()?, progress_bar(study.stop.trials.unwrap_or(0)));
    bar.set_position(study.trials());
    let show = |end: &TrialEnd| {
        bar.suspend(|| {
            note(line(study, end));
            end.unread
                .iter()
                .filter(|_| end.reason.is_none())
                .for_each(|cause| note(format!("note: {cause}")));
        });
        bar.inc(1);
    };
    Tune { study, workplace, until, stop: &stop, show: &show }.run(client).map_err(|error| match error.code {
        Code::Interrupted => error.hint(format!(
            "`graven study resume {:?}` goes on, and runs the cut trials again",
            &*study.study
        )),
        _ => error,
    })
}

pub fn to_the_end(context: &Context, client: &Client, name: &Name, workplace: Workplace) -> Result<Answer> {
    let study = client.study(name)?;
    if let Some(data) = &study.data {
        note(format!("training on {}", text::version(data)));
    }
    run(client, &study, workplace, None)?;
    let report = Report::of(client, client.study(name)?)?;
    context.output.show(&report, Report::text)?;
    if let Some(Failure { run, reason, output }) = &report.failure {
        note(format!(
            "error: no trial completed. Run {run} failed because {}.\n{output}",
            text::or_blank(reason.as_ref())
        ));
    }
    Ok(report.best.is_some().into())
}

fn line(study: &Study, end: &TrialEnd) -> String {
    let values = study.objectives.iter().filter_map(|objective| end.metrics.get_key_value(&objective.metric));
    let result = match (&end.reason, &end.last_error_line) {
        (Some(reason), Some(line)) => format!("{reason} ({line})"),
        (Some(reason), None) => reason.clone(),
        (None, _) => text::metrics(&values.map(|(key, value)| (key.clone(), *value)).collect()),
    };
    format!("trial {} {}: {result} with {}", end.trial.number, end.status, text::params(&end.trial.params))
}

impl Report {
    fn of(client: &Client, study: Study) -> Result<Self> {
        let name = &study.study;
        let last_failure = || {
            let failed = RunFilter {
                study: Some(name.clone()),
                status: Some(RunStatus::Failed),
                ..RunFilter::default()
            };
            let last =
                client.runs(&failed, &Search { reverse: true, limit: Some(1), ..Search::default() })?.pop();
            last.map(|run| {
                Ok::<_, Error>(Failure {
                    output: text::tail(&client.output(run.run)?),
                    run: run.run,
                    reason: run.reason,
                })
            })
            .transpose()
        };
        Ok(Self {
            trials: study.trials(),
            top: client.top(name, None, None)?,
            pareto_front: (study.objectives.len() > 1).then(|| client.pareto_front(name)).transpose()?,
            failure: if study.best.is_none() { last_failure()? } else { None },
            study: study.study,
            completed: study.completed,
            pruned: study.pruned,
            failed: study.failed,
            reason: study.finished,
            best: study.best,
        })
    }

    fn text(&self) -> String {
        let Self { study, trials, completed, pruned, failed, .. } = self;
        let reason =
            text::or_blank(self.reason.as_ref().map(|reason| format!(" It ended because {reason}.")));
        let summary = format!(
            "Study {study}: {trials} trials, {completed} completed, {pruned} pruned, {failed} failed.{reason}"
        );
        match &self.pareto_front {
            _ if self.top.is_empty() => summary,
            Some(front) => format!("{summary} Its Pareto front:\n\n{}", leaderboard::with_metrics(front)),
            None => format!("{summary}\n\n{}", leaderboard::table(&self.top)),
        }
    }
}
