//! Subscriptions. Each is a cursor that pulls pages from the log, so nothing queues up for a slow
//! reader, and there is no seam between old events and new ones at which one could be lost.

use std::time::Duration;

use async_graphql::{Context, Subscription};
use futures::stream::{self, Stream};
use graven_app::{Session, Tip};
use graven_domain::{Position, Record};
use graven_projections::audit::EventFilter;
use graven_values::{Code, OrFail, Result};
use tokio::sync::watch;

use super::audit::Event;
use super::scalar::Long;
use super::session;

const PAGE_EVENTS: usize = 256;
/// A larger event is a page by itself.
const PAGE_BYTES: u64 = 1 << 20;
const RETRY_EVERY: Duration = Duration::from_millis(200);

pub struct Subscription;

#[Subscription]
impl Subscription {
    /// Every event that matches, once and in order.
    #[allow(clippy::too_many_arguments)]
    async fn events<'a>(
        &self,
        ctx: &Context<'a>,
        #[graphql(desc = "The last position already seen: 0 for the whole log. Without it, from now on.")]
        after: Option<Long>,
        #[graphql(name = "type")] kind: Option<String>,
        #[graphql(desc = "Any one of these, or `type`.")] types: Option<Vec<String>>,
        stream: Option<String>,
        stream_prefix: Option<String>,
        actor: Option<String>,
    ) -> Result<impl Stream<Item = Result<Event>> + use<'a>> {
        let kinds = types.into_iter().flatten().chain(kind).collect();
        let filter = EventFilter { kinds, stream, stream_prefix, actor, since: None, until: None };
        let (session, tip) = (session(ctx), ctx.data_unchecked::<watch::Receiver<Tip>>().clone());
        let reached = session.follow_from(&filter, after.map(Long::unsigned).transpose()?.map(Position))?;
        let cursor = Cursor { session, filter, tip, reached, page: Vec::new().into_iter() };
        Ok(stream::try_unfold(cursor, Cursor::next))
    }
}

struct Cursor<'a> {
    session: &'a Session,
    filter: EventFilter,
    tip: watch::Receiver<Tip>,
    /// Every matching event up to here has been handed over, or is in `page`.
    reached: Position,
    page: std::vec::IntoIter<Record>,
}

impl Cursor<'_> {
    async fn next(mut self) -> Result<Option<(Event, Self)>> {
        loop {
            if let Some(record) = self.page.next() {
                return Ok(Some((record.into(), self)));
            }
            let reached = self.reached;
            let end = self.tip.wait_for(|tip| tip.size > reached).await.map(|tip| tip.size);
            match self.turn_page(end.or_fail(Code::Unavailable, "the server is stopping")?) {
                Err(error) if error.code == Code::Unavailable => tokio::time::sleep(RETRY_EVERY).await,
                turned => turned?,
            }
        }
    }

    fn turn_page(&mut self, end: Position) -> Result<()> {
        let (records, reached) =
            self.session.follow(&self.filter, (self.reached, end), (PAGE_EVENTS, PAGE_BYTES))?;
        (self.page, self.reached) = (records.into_iter(), reached);
        Ok(())
    }
}
