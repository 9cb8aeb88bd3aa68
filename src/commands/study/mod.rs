//! `graven study`

mod edit;
pub mod leaderboard;
mod show;
pub mod work;

use graven_client::study::Retraining;
use graven_domain::run::RunStatus;
use graven_values::{Name, Result};
use serde_json::json;

use super::{Answer, run};
use crate::context::Context;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Every study
    List,
    /// One study: its state, its best trials, and which parameters matter
    Show { study: Name },
    /// The best trials
    Top(leaderboard::Args),
    /// End a study and its running trials, in whichever process they run
    Stop { study: Name },
    /// Go on with a study here
    Resume { study: Name },
    /// Change a study's space, sampler or stop rules, also while it runs
    Edit(Box<edit::Args>),
    /// Queue a combination to be tried next
    Enqueue {
        study: Name,
        /// Such as lr=0.01
        #[arg(value_name = "NAME=VALUE")]
        values: Vec<String>,
        /// Begin from this combination, saved with `graven space combination`
        #[arg(long, value_name = "NAME")]
        combination: Option<Name>,
    },
    /// Run the score-weighted average of the top N as a trial
    Fuse {
        study: Name,
        /// How many [default: the study's top]
        #[arg(short)]
        n: Option<u32>,
    },
    /// Train the top N again on other data, as a study of their own
    Retrain {
        study: Name,
        /// The dataset version to train on
        #[arg(long, value_name = "VERSION")]
        data: String,
        /// How many [default: the study's top]
        #[arg(short)]
        n: Option<u32>,
        #[arg(long, default_value = "weights", ignore_case = true)]
        from: Start,
        /// The new study's name [default: STUDY-retrain-1, and so on]
        #[arg(long)]
        name: Option<Name>,
    },
}

#[derive(Clone, PartialEq, clap::ValueEnum)]
pub enum Start {
    Weights,
    Scratch,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::List => show::list(context),
            Self::Show { study } => show::show(context, &study),
            Self::Top(args) => args.run(context),
            Self::Edit(args) => args.run(context),
            Self::Stop { study } => {
                context.client()?.finish_study(&study, "a user stopped it")?;
                context
                    .output
                    .show(&json!({"study": study, "status": "finished"}), |_| format!("Stopped {study}."))
            }
            Self::Resume { study } => {
                let client = context.client()?;
                let workplace = work::recorded_workplace(context, &client.study(&study)?)?;
                client.resume_study(&study)?;
                work::to_the_end(context, &client, &study, workplace)
            }
            Self::Enqueue { study, values, combination } => {
                let client = context.client()?;
                let params = input::assignments(&values, &client.study(&study)?.space.parameters)?;
                let queued = client.enqueue(&study, combination.as_ref(), &params)?;
                context.output.show(&queued, |queued| {
                    text::printable(&format!("Queued {}.", text::params(&queued.params)))
                })
            }
            Self::Fuse { study, n } => fuse(context, &study, n),
            Self::Retrain { study, data, n, from, name } => {
                let client = context.client()?;
                let workplace = work::recorded_workplace(context, &client.study(&study)?)?;
                let retraining = client
                    .retrain(&study, &Retraining { data, n, from_weights: from == Start::Weights, name })?;
                work::to_the_end(context, &client, &retraining, workplace)
            }
        }
    }
}

fn fuse(context: &Context, name: &Name, n: Option<u32>) -> Result<Answer> {
    let client = context.client()?;
    let study = client.study(name)?;
    let workplace = work::recorded_workplace(context, &study)?;
    let queued = client.fuse(name, n)?;
    work::run(&client, &study, workplace, Some(queued.run))?;
    let fused = client.run(queued.run)?;
    let mut report = json!(fused);
    report["value"] = json!(fused.metrics.get(&study.objectives[0].metric));
    let top = leaderboard::table(&client.top(name, None, None)?);
    context.output.show(&report, |_| format!("{}\n\n{top}", run::facts(&fused)))?;
    Ok((fused.status == RunStatus::Completed).into())
}
