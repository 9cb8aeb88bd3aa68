//! `graven audit`

use std::io::{self, BufWriter, Seek, Write};

use graven_client::Client;
use graven_client::audit::{Event, Replay, Verdict};
use graven_values::{Code, OrFail, Result};
use serde_json::json;

use super::Answer;
use crate::context::Context;
use crate::output::written;
use crate::text;

const SHOWN_DATA_CHARS: usize = 100;
const SPOOLED_BYTES: usize = 16 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The events, oldest first
    Log(LogArgs),
    /// Hash every event again; exit 1 if the log was tampered with
    Verify,
    /// Rebuild the views from the log; exit 1 if the live ones differed
    Replay,
}

#[derive(clap::Args)]
pub struct LogArgs {
    /// Only events of this type, such as DatasetMerged
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only events of this stream, such as dataset/penguins
    #[arg(long)]
    stream: Option<String>,
    /// Only events after this position
    #[arg(long, default_value_t = 0, value_name = "POSITION")]
    after: u64,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        match self {
            Self::Log(args) => args.print(&client, context.output.json).map(|()| Answer::Yes),
            Self::Verify => match client.verify() {
                Ok(verdict) => context.output.show(&verdict, verdict_text).map(|_| verdict.ok.into()),
                // A server that must read the damaged event to check our token has found the fault too.
                Err(error) if error.code == Code::Corrupt => {
                    let verdict = json!({"ok": false, "events": null, "root": null, "anchored": false, "reason": error.message});
                    context
                        .output
                        .show(&verdict, |_| format!("The log was tampered with: {error}"))
                        .map(|_| Answer::No)
                }
                Err(error) => Err(error),
            },
            Self::Replay => {
                let replay = client.replay()?;
                context.output.show(&replay, replay_text).map(|_| replay.differences.is_empty().into())
            }
        }
    }
}

impl LogArgs {
    /// A log can outgrow memory, and a failure half-way must not leave half a JSON value on stdout,
    /// so the text is gathered in a file that is printed once it is whole.
    fn print(&self, client: &Client, json: bool) -> Result<()> {
        let doing = "cannot gather the events";
        let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOLED_BYTES));
        let mut separator = "";
        client.events(self.kind.as_deref(), self.stream.as_deref(), self.after, |events| {
            let write = |event: &Event| match json {
                true => write!(
                    spool,
                    "{}{}",
                    std::mem::replace(&mut separator, ","),
                    serde_json::to_string(event)?
                ),
                false => writeln!(spool, "{}", line(event)),
            };
            events.iter().try_for_each(write).or_fail(Code::Unavailable, doing)
        })?;
        let mut spool = spool.into_inner().or_fail(Code::Unavailable, doing)?;
        spool.rewind().or_fail(Code::Unavailable, doing)?;
        let (open, close) = if json { ("[", "]\n") } else { ("", "") };
        let mut whole = io::Read::chain(io::Read::chain(open.as_bytes(), spool), close.as_bytes());
        written(io::copy(&mut whole, &mut io::stdout()).map(drop))
    }
}

fn line(event: &Event) -> String {
    let mut data = event.data.to_string();
    if let Some((cut, _)) = data.char_indices().nth(SHOWN_DATA_CHARS) {
        data.replace_range(cut.., "…");
    }
    let Event { position, kind, stream, actor, .. } = event;
    text::printable(&format!(
        "{position:>6}  {}  {actor}  {kind:<20}  {stream}  {data}",
        text::time(event.time)
    ))
}

pub fn verdict_text(verdict: &Verdict) -> String {
    match verdict.position.zip(verdict.reason.as_ref()) {
        Some((position, reason)) => format!("The log was tampered with at position {position}: {reason}"),
        None => format!(
            "All {} events match their hashes. The root is {}.\nNo outside checkpoint was compared: keep the root elsewhere to detect a full rewrite.",
            verdict.events, verdict.root
        ),
    }
}

fn replay_text(replay: &Replay) -> String {
    if replay.differences.is_empty() {
        return format!("Replayed {} events. The views match the log.", replay.events);
    }
    let rows = replay.differences.iter().map(|one| [one.view.clone(), one.rows.to_string()]);
    format!(
        "Replayed {} events. These views differed, and were mended:\n{}",
        replay.events,
        text::table(&["view", "rows"], rows)
    )
}
