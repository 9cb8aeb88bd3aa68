//! The log itself.

use async_graphql::{Context, Json, Object, SimpleObject};
use graven_domain::Record;
use graven_projections::audit::EventFilter;
use graven_values::Result;
use serde_json::Value;

use super::list::{List, cost, list};
use super::scalar::{Long, Time};
use super::session;

#[derive(SimpleObject)]
struct Log {
    id: String,
    /// How many events there are, which is also the last one's position.
    size: Long,
    /// The root of the RFC 9162 Merkle tree over all events, in hex.
    root: String,
}

#[derive(SimpleObject)]
pub struct Event {
    /// From 1, with no gaps. It is also the event's cursor.
    position: Long,
    stream: String,
    /// The event's place in its stream, from 1.
    version: Long,
    #[graphql(name = "type")]
    kind: String,
    schema: u32,
    time: Time,
    actor: String,
    correlation: Option<String>,
    /// The first event of the atomic append that wrote this one.
    causation: Long,
    data: Json<Value>,
}

#[derive(SimpleObject)]
struct Verdict {
    ok: bool,
    events: Long,
    root: String,
    /// Whether the log was compared with a checkpoint kept outside it.
    anchored: bool,
    /// The first event that is not as it was written.
    position: Option<Long>,
    reason: Option<String>,
}

#[derive(SimpleObject)]
struct Replay {
    events: Long,
    /// Where the live views differed from the rebuilt ones, which have replaced them.
    differences: Vec<Difference>,
}

#[derive(SimpleObject)]
struct Difference {
    view: String,
    rows: Long,
}

impl From<Record> for Event {
    fn from(record: Record) -> Self {
        Self {
            position: record.position.into(),
            data: Json(serde_json::to_value(&record.data).unwrap_or_default()),
            stream: record.stream,
            version: record.version.into(),
            kind: record.kind,
            schema: record.schema,
            time: Time(record.time),
            actor: record.actor,
            correlation: record.correlation,
            causation: record.causation.into(),
        }
    }
}

#[derive(Default)]
pub struct AuditQuery;

#[Object]
impl AuditQuery {
    async fn log(&self, ctx: &Context<'_>) -> Result<Log> {
        let (id, head) = session(ctx).head()?;
        Ok(Log { id: id.to_string(), size: head.size.into(), root: head.root.to_string() })
    }

    #[graphql(complexity = "cost(first, child_complexity)")]
    #[allow(clippy::too_many_arguments, reason = "they are the field's arguments")]
    async fn events(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "type")] kind: Option<String>,
        #[graphql(desc = "Any one of these, or `type`.")] types: Option<Vec<String>>,
        stream: Option<String>,
        stream_prefix: Option<String>,
        actor: Option<String>,
        #[graphql(desc = "At this time or later.")] since: Option<Time>,
        #[graphql(desc = "Before this time.")] until: Option<Time>,
        first: Option<u32>,
        after: Option<String>,
        #[graphql(default)] reverse: bool,
    ) -> Result<List<Event>> {
        let (since, until) = (since.map(|time| time.0), until.map(|time| time.0));
        let kinds = types.into_iter().flatten().chain(kind).collect();
        let filter = EventFilter { kinds, stream, stream_prefix, actor, since, until };
        let read = |slice| session(ctx).events(&filter, slice);
        list(ctx, (first, after, reverse), Event::from, read)
    }

    /// Hashes every event again, and compares the tree with the stored one.
    #[graphql(complexity = 300_000)]
    async fn verify_log(&self, ctx: &Context<'_>) -> Result<Verdict> {
        let verdict = session(ctx).verify()?;
        let (position, reason) = verdict.fault.map(|fault| (fault.position.into(), fault.reason)).unzip();
        let (events, root) = (verdict.events.into(), verdict.root.to_string());
        Ok(Verdict { ok: reason.is_none(), events, root, anchored: false, position, reason })
    }
}

#[derive(Default)]
pub struct AuditMutation;

#[Object]
impl AuditMutation {
    /// Rebuilds this node's views from the log, beside the live ones. Writes no event.
    #[graphql(complexity = 300_000)]
    async fn replay_views(&self, ctx: &Context<'_>) -> Result<Replay> {
        let replay = session(ctx).replay()?;
        let differences =
            replay.differences.into_iter().map(|one| Difference { view: one.view, rows: one.rows.into() });
        Ok(Replay { events: replay.events.into(), differences: differences.collect() })
    }
}
