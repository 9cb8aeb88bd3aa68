//! The command line: a file for each command, which calls the client and prints what comes back.

mod commands;
mod compare;
mod context;
mod input;
mod output;
mod replacement;
mod search;
mod text;

use std::ffi::OsString;
use std::time::Instant;

use clap::Parser;
use graven_values::{Code, Error};

use crate::commands::{Answer, Command};
use crate::context::Context;
pub use crate::context::{Place, nearest_home};
pub use crate::input::{choice, cores, duration, name_of, read, table_file};
use crate::output::Output;
pub use crate::output::start_tracing;

/// Tunes models, versions their data, and records every step in a verifiable log.
#[derive(Parser)]
#[command(name = "graven", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
    /// Print one JSON value on stdout, and nothing else
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
}

/// Runs one command and returns its exit status.
pub fn run(args: Vec<OsString>) -> u8 {
    let started = Instant::now();
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(error) => return refuse(&error, args.iter().any(|arg| arg == "--json")),
    };
    output::start_tracing();
    let output = Output { json: cli.json };
    match cli.command.run(&Context { place: cli.place, output, started }) {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(error) => {
            output.failure(&error);
            exit_status(error.code)
        }
    }
}

fn exit_status(code: Code) -> u8 {
    match code {
        Code::Rejected => 1,
        Code::InvalidInput | Code::NotFound | Code::Conflict | Code::Unauthenticated | Code::Forbidden => 2,
        Code::Unavailable | Code::LeaseLost | Code::Corrupt | Code::Internal => 3,
        Code::Interrupted => 130,
    }
}

/// `--help` and `--version` end up here too.
fn refuse(error: &clap::Error, json: bool) -> u8 {
    if json && error.use_stderr() {
        let text = error.render().to_string();
        let cause: Vec<_> = text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
        let message = cause.join(" ").trim_start_matches("error: ").to_owned();
        Output { json }.failure(&Error::invalid(message).hint("add --help to see how the command is called"));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { 2 } else { 0 }
}
