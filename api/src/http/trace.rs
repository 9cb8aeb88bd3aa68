//! Gives each request an id, and when it ends, one line in the trace and a place in the metrics.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use graven_values::RequestId;
use tracing::{Instrument, Span};

use super::Shared;

const ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;
/// nginx's status for a request whose caller left before the answer.
const ABANDONED: u16 = 499;

/// Reports when dropped, so that a request that is cut off counts too. The route stands in for the
/// URL, which may hold a query.
struct Visit {
    shared: Arc<Shared>,
    span: Span,
    method: Method,
    route: Option<MatchedPath>,
    peer: SocketAddr,
    began: Instant,
    status: u16,
}

impl Drop for Visit {
    fn drop(&mut self) {
        let Self { shared, span, method, peer, status, .. } = &*self;
        let (route, took) = (self.route.as_ref().map_or("other", MatchedPath::as_str), self.began.elapsed());
        shared.metrics.under_way.dec();
        shared.metrics.count_request(route, *status, took);
        let ms = took.as_micros() as f64 / 1e3;
        span.in_scope(|| tracing::info!(%method, %route, status, ms, %peer));
    }
}

pub async fn observe(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(ID).and_then(|id| id.to_str().ok()).filter(|id| is_sane(id));
    let id = given.map_or_else(|| RequestId::random().to_string(), str::to_owned);
    // At the highest level, so that warnings bear the id when nothing else is traced.
    let span = tracing::error_span!("request", %id);
    let (method, route) = (request.method().clone(), request.extensions().get().cloned());
    shared.metrics.under_way.inc();
    let mut visit = Visit { shared, span, method, route, peer, began: Instant::now(), status: ABANDONED };
    let mut response = next.run(request).instrument(visit.span.clone()).await;
    visit.status = response.status().as_u16();
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (ID, id)));
    response
}

fn is_sane(id: &str) -> bool {
    (1..=LONGEST_ID).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte))
}
