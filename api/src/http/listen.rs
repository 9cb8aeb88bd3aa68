//! Connections: accepting them, dropping those that stall, and letting the rest finish at the end.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsAcceptor;

use super::{Shared, Tls};

const FIRST_HEADERS_WITHIN: Duration = Duration::from_secs(10);
/// Counted from the answer before. It outlasts the time for which clients and proxies usually keep
/// an idle connection, so that none sends a request down one that is just being closed.
const NEXT_HEADERS_WITHIN: Duration = Duration::from_secs(120);
/// Less than the 30 seconds after which Kubernetes kills a process.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

pub async fn serve(
    listener: TcpListener,
    router: Router,
    shared: Arc<Shared>,
    stopped: impl Fn() -> bool + Send + 'static,
) -> io::Result<()> {
    let (handle, tls) = (Handle::new(), shared.options.tls.clone());
    tokio::spawn(wind_down(shared, handle.clone(), stopped));
    let mut server =
        axum_server::from_tcp(listener)?.handle(handle).first_request_timeout(FIRST_HEADERS_WITHIN);
    server.http_builder().http1().header_read_timeout(NEXT_HEADERS_WITHIN);
    // HTTP/2 has no such limit, so it gets no requests. `http1_only` would turn off WebSockets too.
    server.http_builder().http2().max_concurrent_streams(0);
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    // With Nagle's delay, a small answer can wait 40 ms for the acknowledgement of its headers.
    match tls {
        None => server.acceptor(NoDelayAcceptor).serve(service).await,
        Some(Tls(config)) => {
            server.acceptor(RustlsAcceptor::new(config).acceptor(NoDelayAcceptor)).serve(service).await
        }
    }
}

async fn wind_down(shared: Arc<Shared>, handle: Handle<SocketAddr>, stopped: impl Fn() -> bool) {
    while !stopped() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    shared.health.stopping.store(true, Ordering::Relaxed);
    tracing::info!("shutting down");
    tokio::time::sleep(shared.options.drain).await;
    // An upgraded connection is no longer the server's, so it would not wait for one.
    shared.sockets.close().await;
    handle.graceful_shutdown(Some(SHUTDOWN_GRACE));
}
