//! The HTTP server: GraphQL, packs and GraphiQL, behind one guard.

mod graphiql;
mod graphql;
mod guard;
mod pack;
mod reply;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use graven_app::{App, Principal, Secret, Session};
use graven_values::{Code, Hash, OrFail, Result};

use self::reply::blocking;
use crate::Api;

const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
const TIDY_EVERY: Duration = Duration::from_secs(1);

pub struct ServerOptions {
    pub listen: String,
    /// Names besides loopback's by which a server on loopback may be called, as through a proxy.
    pub allowed_hosts: Vec<String>,
    /// Who the sign-in link's holder acts as.
    pub owner: Principal,
}

pub struct Server {
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    app: Arc<App>,
    api: Api,
    address: SocketAddr,
    options: ServerOptions,
    /// Of the sign-in link's token, which is never stored and ends with the process.
    owner_digest: Hash,
}

impl Shared {
    fn session(&self, principal: Principal) -> Session {
        Session::new(self.app.clone(), principal)
    }
}

impl Server {
    pub fn bind(app: Arc<App>, options: ServerOptions, owner_token: &Secret) -> Result<Self> {
        let listen = || {
            let listener = TcpListener::bind(&options.listen)?;
            listener.set_nonblocking(true)?;
            std::io::Result::Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen()
            .or_fail(Code::InvalidInput, format_args!("cannot listen on {}", options.listen))
            .map_err(|error| error.hint("give a free HOST:PORT with --listen"))?;
        app.grant_grace();
        let shared =
            Shared { app, api: Api::default(), address, options, owner_digest: owner_token.digest() };
        Ok(Self { listener, shared: Arc::new(shared) })
    }

    pub fn address(&self) -> SocketAddr {
        self.shared.address
    }

    /// Serves until `stopped` says so, then gives the requests under way a few seconds to finish.
    pub fn run(self, stopped: impl Fn() -> bool + Send + Sync + 'static) -> Result<()> {
        let Self { listener, shared } = self;
        let runtime = tokio::runtime::Runtime::new().or_fail(Code::Unavailable, "cannot start the server")?;
        let served = runtime.block_on(async {
            tokio::spawn(tidy(shared.app.clone()));
            // Without this, a small answer can wait 40 ms for the acknowledgement of its headers.
            let listener =
                tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
            let stopped = Arc::new(stopped);
            let serving = axum::serve(listener, router(shared))
                .with_graceful_shutdown(after(stopped.clone(), Duration::ZERO));
            tokio::select! {
                served = serving => served,
                () = after(stopped, SHUTDOWN_GRACE) => Ok(()),
            }
        });
        runtime.shutdown_timeout(SHUTDOWN_GRACE);
        served.or_fail(Code::Unavailable, "the server failed")
    }
}

async fn after(stopped: Arc<impl Fn() -> bool>, delay: Duration) {
    while !stopped() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    tokio::time::sleep(delay).await;
}

fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/packs/{id}", pack::routes())
        .route_layer(middleware::from_fn_with_state(shared.clone(), guard::authenticate))
        .route("/graphql", graphql::routes(shared.clone()))
        .merge(graphiql::routes())
        .layer(middleware::from_fn_with_state(shared.clone(), guard::check_origin))
        .route("/healthz", get(async || "ok\n"))
        .with_state(shared)
}

async fn tidy(app: Arc<App>) {
    loop {
        tokio::time::sleep(TIDY_EVERY).await;
        let app = app.clone();
        if let Err(refusal) = blocking(move || app.tidy(None)).await {
            tracing::warn!("cannot expire leases: {}", refusal.0);
        }
    }
}
