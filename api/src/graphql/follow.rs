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

const MAX_PAGE_EVENTS: usize = 256;
/// Pages shrink to about this size where events are large.
const PAGE_BYTES: usize = 1 << 20;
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
        let cursor = Cursor { session, filter, tip, reached, page: Vec::new().into_iter(), page_events: 1 };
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
    page_events: usize,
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
        let (records, reached) = self.session.follow(&self.filter, (self.reached, end), self.page_events)?;
        let largest = records.iter().map(|record| record.data.get().len()).max().unwrap_or(1);
        self.page_events = (PAGE_BYTES / largest).min(2 * self.page_events).clamp(1, MAX_PAGE_EVENTS);
        (self.page, self.reached) = (records.into_iter(), reached);
        Ok(())
    }
}
