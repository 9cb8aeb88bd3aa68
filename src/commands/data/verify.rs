//! `graven data verify`

use graven_client::collect::{Affected, Verified};
use graven_values::{Name, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

const FILES_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Command {
    /// Every dataset, if none is given
    dataset: Option<Name>,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let found = context.client()?.verify_data(self.dataset.as_ref())?;
        context.output.show(&found, describe)?;
        Ok(found.affected.is_empty().into())
    }
}

fn describe(Verified { versions, damaged, affected }: &Verified) -> String {
    let packs = damaged.iter().map(|damaged| text::printable(&damaged.fault));
    let last = match affected.len() {
        0 => format!("All versions are whole ({versions} read)."),
        count => {
            format!("{count} of {versions} versions cannot be checked out. Restore the packs from a backup.")
        }
    };
    packs.chain(affected.iter().map(loss)).chain([last]).collect::<Vec<_>>().join("\n")
}

fn loss(Affected { version, files, lost }: &Affected) -> String {
    let named = text::list(files.iter().take(FILES_NAMED).map(|file| format!("{file:?}")));
    match lost.saturating_sub(FILES_NAMED as u64) {
        _ if files.is_empty() => format!("{version} cannot be opened"),
        0 => format!("{version} has lost {named}"),
        more => format!("{version} has lost {named} and {more} more"),
    }
}
