//! `graven audit export`

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use graven_app::{Backup, Copied};
use graven_domain::Position;
use graven_values::{Code, Error, OrFail, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("archive").required(true))]
pub struct Args {
    /// The tar file to write
    #[arg(group = "archive")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, short, group = "archive", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only what came after this position: the last one of the export before
    #[arg(long, default_value_t = 0, value_name = "POSITION")]
    since: u64,
    /// Replace the file even if it holds something that the new archive will not
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let (file, since) = (self.file.or(self.output).unwrap_or_default(), Position(self.since));
        let backup = backup(context, "export")?;
        if let Ok(old) = fs::metadata(&file) {
            if !old.is_file() {
                return Err(Error::invalid(format!("{} is not a file", file.display()))
                    .hint("name the archive itself, such as backup.tar"));
            }
            if !(self.force || old.len() == 0 || backup.supersedes(&file, since)?) {
                return Err(Error::invalid(format!("{} holds what this export would not", file.display()))
                    .hint("choose another name, or replace it with --force"));
            }
        }
        let copied = write_atomically(&file, |out| backup.export(since, out))?;
        context.output.show(&copied, |copied| {
            format!("Exported {}\nThe next increment is --since {}.", summary(copied), copied.last)
        })
    }
}

pub fn backup(context: &Context, verb: &str) -> Result<Backup> {
    if context.server_url().is_some() {
        return Err(Error::invalid(format!(
            "`audit {verb}` works on the storage itself, not through a server"
        ))
        .hint(
            "run it on the server's machine, without --url or GRAVEN_URL, and with the server's --home, \
             GRAVEN_DATABASE_URL and GRAVEN_BLOBS_URL",
        ));
    }
    Backup::open(&context.storage(Path::new("."))?)
}

pub fn summary(Copied { events, packs, bytes, last, root }: &Copied) -> String {
    format!(
        "{events} events and {packs} packs, {}.\nAt position {last} the root is {root}.",
        text::bytes(*bytes)
    )
}

/// The file appears whole and on disk, or not at all. Only its owner can read it.
fn write_atomically<T>(file: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let doing = format!("cannot write {}", file.display());
    let file =
        fs::canonicalize(file).or_else(|_| std::path::absolute(file)).or_fail(Code::InvalidInput, &doing)?;
    let folder = file.parent().unwrap_or(&file);
    let partial = tempfile::Builder::new().prefix("graven-export-").suffix(".partial").tempfile_in(folder);
    let partial = partial.or_fail(Code::InvalidInput, &doing)?;
    let written = write(partial.as_file())?;
    let synced = partial.as_file().sync_all();
    let placed =
        synced.and_then(|()| Ok(partial.persist(&file)?)).and_then(|_| File::open(folder)?.sync_all());
    placed.or_fail(Code::Unavailable, &doing).map(|()| written)
}
