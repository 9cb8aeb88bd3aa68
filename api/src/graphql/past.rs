//! Any query, answered as the log stood earlier.

use async_graphql::{Context, Json, Object, Request, SimpleObject, Value, Variables};
use graven_app::Moment;
use graven_domain::Position;
use graven_values::{Error, Result};

use super::scalar::{Long, Time};
use super::{Api, session};

#[derive(SimpleObject)]
struct PastAnswer {
    /// The last event that the answer reflects.
    position: Long,
    data: Json<Value>,
}

#[derive(Default)]
pub struct PastQuery;

#[Object]
impl PastQuery {
    /// For an admin. Give a position or a time. It replays the log up to there, or to the end of the
    /// atomic append that the position lies in.
    #[graphql(complexity = 300_000)]
    async fn as_of(
        &self,
        ctx: &Context<'_>,
        position: Option<Long>,
        time: Option<Time>,
        query: String,
        variables: Option<Json<Variables>>,
    ) -> Result<PastAnswer> {
        let moment = match (position, time) {
            (Some(position), None) => Moment::Position(Position(position.unsigned()?)),
            (None, Some(time)) => Moment::Time(time.0),
            _ => return Err(Error::invalid("give either a position or a time")),
        };
        let (position, past) = session(ctx).as_of(&moment)?;
        let request = Request::new(query).variables(variables.map(|given| given.0).unwrap_or_default());
        let answer = Api::default().execute(past, request);
        match answer.errors.first() {
            Some(error) => {
                Err(error.source::<Error>().cloned().unwrap_or_else(|| Error::invalid(&error.message)))
            }
            None => Ok(PastAnswer { position: position.into(), data: Json(answer.data) }),
        }
    }
}
