//! `graven study list` and `graven study show`

use graven_client::study::{Importance, Ranked, Study};
use graven_domain::job::Commands;
use graven_values::{Name, Result};
use serde::Serialize;

use super::leaderboard;
use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    study: Study,
    status: &'static str,
    trials: u64,
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    summary: Summary,
    top: Vec<Ranked>,
    pareto_front: Vec<Ranked>,
    importance: Vec<Importance>,
}

impl From<Study> for Summary {
    fn from(study: Study) -> Self {
        let status = match (&study.finished, study.running) {
            (Some(_), _) => "finished",
            (None, 0) => "paused",
            (None, _) => "running",
        };
        Self { status, trials: study.trials(), study }
    }
}

pub fn list(context: &Context) -> Result<Answer> {
    let studies: Vec<Summary> = context.client()?.studies()?.into_iter().map(Summary::from).collect();
    let row = |Summary { study, status, trials }: &Summary| {
        let best = study
            .best
            .as_ref()
            .map(|best| format!("{} {}", study.objectives[0].metric, text::number(best.value.0)));
        [
            study.study.to_string(),
            (*status).to_owned(),
            trials.to_string(),
            text::or_blank(best),
            text::time(study.created),
        ]
    };
    context.output.show(&studies, |studies| {
        text::table(&["study", "status", "trials", "best", "created"], studies.iter().map(row))
    })
}

pub fn show(context: &Context, name: &Name) -> Result<Answer> {
    let client = context.client()?;
    let (top, pareto_front, importance) =
        (client.top(name, None, None)?, client.pareto_front(name)?, client.importance(name)?);
    context
        .output
        .show(&Details { summary: client.study(name)?.into(), top, pareto_front, importance }, Details::text)
}

impl Details {
    fn text(&self) -> String {
        let Summary { study, status, trials } = &self.summary;
        let Study { completed, pruned, failed, stopped, running, waiting, .. } = study;
        let commands = study.job.as_ref().map(|job| match &job.commands {
            Commands::One(command) => command.join(" "),
            Commands::ByCandidate(commands) => {
                text::list(commands.iter().map(|(name, command)| format!("{name}: {}", command.join(" "))))
            }
        });
        let facts = text::facts([
            ("study", study.study.to_string()),
            (
                "status",
                format!(
                    "{status}{}",
                    text::or_blank(study.finished.as_ref().map(|reason| format!(": {reason}")))
                ),
            ),
            (
                "objectives",
                text::list(study.objectives.iter().map(|one| format!("{} {}", one.direction, one.metric))),
            ),
            ("command", text::or_blank(commands)),
            ("sampler", text::list(&study.samplers)),
            ("space", study.space.key()),
            ("data", text::or_blank(study.data.as_ref().map(text::version))),
            ("validation", text::or_blank(study.validation.as_ref().map(text::version))),
            ("began from", text::or_blank(study.began_from.as_ref())),
            ("retrains", text::or_blank(study.retrains.as_ref())),
            ("trials", format!("{trials}: {completed} completed, {pruned} pruned, {failed} failed")),
            (
                "not counted",
                format!(
                    "{running} running, {waiting} waiting, {stopped} stopped, {} queued",
                    study.queue.len()
                ),
            ),
            (
                "importance",
                text::list(
                    self.importance.iter().map(|one| format!("{} {:.0}%", one.parameter, 100.0 * one.share)),
                ),
            ),
        ]);
        let board = if study.objectives.len() > 1 {
            leaderboard::with_metrics(&self.pareto_front)
        } else {
            leaderboard::table(&self.top)
        };
        format!("{facts}\n\n{board}")
    }
}
