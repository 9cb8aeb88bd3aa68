//! `graven audit`

mod check;
mod erase;
mod export;
mod import;
mod log;
mod prove;
mod replay;
mod verify;
mod why;

use graven_values::Result;

pub use self::verify::verdict_text;
use super::Answer;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The events, oldest first
    Log(log::Args),
    /// How a model came to be, or all that was built from a dataset version
    Why(why::Args),
    /// Write a model's story, with its proofs, as one file
    Prove(prove::Args),
    /// Verify such a file with only the public key; exit 1 if it does not hold
    Check(check::Args),
    /// Delete the bytes of a file, a model or a run's output for good; the log stays as it is
    Erase(erase::Args),
    /// Hash every event again; exit 1 if the log was tampered with
    Verify(verify::Args),
    /// Rebuild the views from the log; exit 1 if the live ones differed
    Replay(replay::Args),
    /// Write the log and its packs to one archive: a backup
    Export(export::Args),
    /// Restore archives into an empty home, or add increments to the log that they continue
    Import(import::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::Log(args) => args.run(context),
            Self::Why(args) => args.run(context),
            Self::Prove(args) => args.run(context),
            Self::Check(args) => args.run(context),
            Self::Erase(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Export(args) => args.run(context),
            Self::Import(args) => args.run(context),
        }
    }
}
