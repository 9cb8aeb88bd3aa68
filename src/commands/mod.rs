//! The commands.

mod audit;
mod completions;
mod data;
mod demo;
mod fit;
mod market;
mod model;
mod operator;
mod pipeline;
mod predict;
mod query;
mod run;
mod serve;
mod space;
mod study;
mod token;
mod tune;
mod webhook;

use clap::Subcommand;
use graven_values::Result;

use crate::context::Context;

/// A command that ran may still answer no, as when a gate fails or a log was tampered with.
pub enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Tell the whole story on real data, from a data version to reuse and a verified log
    Demo,
    /// Version a table, tune a model on it, and keep both if the model passes
    Fit(Box<fit::Args>),
    /// Predict for each row of a table, as CSV
    Predict(predict::Args),
    /// The operators that `fit` forms its pipelines from
    #[command(subcommand)]
    Operator(operator::Command),
    /// Tune a command in any language
    Tune(tune::Args),
    /// Named, versioned search spaces
    #[command(subcommand)]
    Space(space::Command),
    /// Studies and their leaderboards
    #[command(subcommand)]
    Study(study::Command),
    /// Trials and steps, with their output
    #[command(subcommand)]
    Run(run::Command),
    /// The model repository
    #[command(subcommand)]
    Model(model::Command),
    /// Dataset versions
    #[command(subcommand)]
    Data(data::Command),
    /// Pipelines, which keep their data only if their model passes
    #[command(subcommand)]
    Pipeline(pipeline::Command),
    /// Publish, find and reuse models without showing anyone your data
    Market(Box<market::Args>),
    /// Read, verify and replay the log
    #[command(subcommand)]
    Audit(audit::Command),
    /// Tokens for a server
    #[command(subcommand)]
    Token(token::Command),
    /// Post events to other services
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// Run a GraphQL query or mutation
    Query(query::Args),
    /// Serve GraphQL and GraphiQL
    Serve(serve::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::Demo => demo::run(context),
            Self::Market(args) => args.run(context),
            Self::Fit(args) => args.run(context),
            Self::Predict(args) => args.run(context),
            Self::Operator(command) => command.run(context),
            Self::Tune(args) => args.run(context),
            Self::Space(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Study(command) => command.run(context),
            Self::Model(command) => command.run(context),
            Self::Data(command) => command.run(context),
            Self::Pipeline(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Token(command) => command.run(context),
            Self::Webhook(command) => command.run(context),
            Self::Query(args) => args.run(context),
            Self::Serve(args) => args.run(context),
            Self::Completions(args) => args.run(context),
        }
    }
}
