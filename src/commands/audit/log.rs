//! `graven audit log`

use std::io::{self, BufWriter, Seek, Write};

use graven_client::Client;
use graven_client::audit::Event;
use graven_values::{Code, OrFail, Result};

use crate::commands::Answer;
use crate::context::Context;
use crate::output::written;
use crate::text;

const SHOWN_DATA_CHARS: usize = 100;
const SPOOLED_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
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

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        self.print(&context.client()?, context.output.json).map(|()| Answer::Yes)
    }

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
