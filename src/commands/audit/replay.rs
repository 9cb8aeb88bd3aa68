//! `graven audit replay`

use graven_app::Moment;
use graven_client::audit::Replay;
use graven_domain::Position;
use graven_values::Result;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::commands::Answer;
use crate::commands::query::variables;
use crate::context::Context;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Answer QUERY as the log stood at this position or time, such as 2027-01-04T12:00Z
    #[arg(long, value_name = "POSITION|TIME", value_parser = moment, requires = "query")]
    as_of: Option<Moment>,
    /// GraphQL, such as '{ models { nodes { key } } }'
    #[arg(requires = "as_of")]
    query: Option<String>,
    /// The query's variables, as a JSON object
    #[arg(long, default_value = "{}", value_name = "JSON")]
    variables: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Answer> {
        let client = context.client()?;
        if let Some((moment, query)) = self.as_of.zip(self.query) {
            let answer = client.query_as_of(&moment, &query, &variables(&self.variables)?)?;
            return context.output.show(&answer, |answer| format!("{:#}", json!(answer)));
        }
        let replay = client.replay()?;
        context.output.show(&replay, replay_text).map(|_| replay.differences.is_empty().into())
    }
}

/// A time with no offset is in UTC, as the log's are. A date stands for its start.
fn moment(text: &str) -> Result<Moment, String> {
    let in_utc = || text.parse::<DateTime>().and_then(|time| TimeZone::UTC.to_timestamp(time));
    let position = text.parse().map(|number| Moment::Position(Position(number)));
    position
        .or_else(|_| text.parse().or_else(|_| in_utc()).map(Moment::Time))
        .map_err(|_| "write a position, or a time such as 2027-01-04 or 2027-01-04T12:00Z".to_owned())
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
