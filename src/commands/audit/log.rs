//! `graven audit log`

use std::io::{self, BufWriter, Seek, Write};
use std::time::Duration;

use graven_client::Client;
use graven_client::audit::{Event, EventFilter};
use graven_values::{Code, OrFail, Result};
use jiff::tz::Offset;
use jiff::{Timestamp, civil};

use crate::commands::Answer;
use crate::context::{Context, stop_on_signal};
use crate::output::written;
use crate::{input, text};

const SHOWN_DATA_CHARS: usize = 100;
const SPOOLED_BYTES: usize = 16 << 20;
const FOLLOW_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// Only events of these types, such as DatasetMerged; repeat it, or use commas
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Only events of this stream, such as dataset/penguins
    #[arg(long)]
    stream: Option<String>,
    /// Only events of the streams that start like this, such as dataset/
    #[arg(long, value_name = "PREFIX")]
    stream_prefix: Option<String>,
    /// Only events by this actor, such as token:ci
    #[arg(long)]
    actor: Option<String>,
    /// Only events from this time on: 2027-01-31, 2027-01-31T09:00Z, or an age such as 2h. UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Only events before this time
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "follow")]
    until: Option<Timestamp>,
    /// Only events after this position
    #[arg(long, default_value_t = 0, value_name = "POSITION")]
    after: u64,
    /// Stop after this many events
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on printing events as they are written, until Ctrl-C; with --json, one object a line
    #[arg(long, short)]
    follow: bool,
}

fn time(text: &str) -> Result<Timestamp, String> {
    let in_utc = || Offset::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    // A bare number, such as a year, is not taken for seconds.
    let age = || input::duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic));
    let ago = || Timestamp::now().checked_sub(age()?).ok();
    let time = text.parse().ok().or_else(in_utc).or_else(ago);
    time.ok_or_else(|| "write it as 2027-01-31, as 2027-01-31T09:00Z, or as an age such as 2h".to_owned())
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let Self { types, stream, stream_prefix, actor, since, until, after, limit, follow } = self;
        let filter = EventFilter { types, stream, stream_prefix, actor, since, until };
        let listing =
            Listing { filter, after, limit: limit.unwrap_or(usize::MAX), json: context.output.json };
        let client = context.client()?;
        if follow { listing.follow(&client) } else { listing.print(&client) }.map(|()| Answer::Yes)
    }
}

struct Listing {
    filter: EventFilter,
    after: u64,
    limit: usize,
    json: bool,
}

impl Listing {
    fn follow(mut self, client: &Client) -> Result<()> {
        let stop = stop_on_signal()?;
        while self.limit > 0 && !stop.wanted() {
            // Asked first, so that the events up to it are known to have been looked at.
            let end = client.last_position()?;
            let (wanted, mut events) = (self.limit.min(graven_api::MAX_PAGE), vec![]);
            client.find_events(&self.filter, self.after, wanted, |page| {
                events.extend(page);
                Ok(())
            })?;
            if let Err(error) = self.write_lines(&events) {
                return written(Err(error));
            }
            self.limit -= events.len();
            self.after = events.last().map_or(self.after, |last| last.position);
            if events.len() < wanted {
                self.after = self.after.max(end);
                std::thread::sleep(FOLLOW_EVERY);
            }
        }
        Ok(())
    }

    fn write_lines(&self, events: &[Event]) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for event in events {
            writeln!(out, "{}", if self.json { serde_json::to_string(event)? } else { line(event) })?;
        }
        out.flush()
    }

    /// A log can outgrow memory, and a failure half-way must not leave half a JSON value on stdout,
    /// so the text is gathered in a file that is printed once it is whole.
    fn print(&self, client: &Client) -> Result<()> {
        let (json, doing) = (self.json, "cannot gather the events");
        let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOLED_BYTES));
        let mut separator = "";
        client.find_events(&self.filter, self.after, self.limit, |events| {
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
