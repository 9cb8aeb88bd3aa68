//! `graven audit`

mod check;
mod checkpoint;
mod erase;
mod export;
mod forget;
mod import;
mod key;
mod log;
mod paths;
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
    /// Print the log's size and root as a signed note, to keep elsewhere
    Checkpoint(checkpoint::Args),
    /// Print the public key that checkpoints verify with, or rotate it
    Key(key::Args),
    /// The RFC 9162 proof that an event is in the log
    Inclusion(paths::Inclusion),
    /// The RFC 9162 proof that the log has only grown since it had some size
    Consistency(paths::Consistency),
    /// Forget what was seen of a server's log, to accept one that was restored or replaced
    Forget(forget::Args),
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
            Self::Checkpoint(args) => args.run(context),
            Self::Key(args) => args.run(context),
            Self::Inclusion(args) => args.run(context),
            Self::Consistency(args) => args.run(context),
            Self::Forget(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Export(args) => args.run(context),
            Self::Import(args) => args.run(context),
        }
    }
}
