//! The HTTP server: GraphQL, packs, inference and GraphiQL, behind one guard.

mod graphiql;
mod graphql;
mod guard;
mod health;
mod inference;
mod listen;
mod metrics;
mod pack;
mod reply;
mod sign_in;
mod socket;
mod tls;
mod trace;
mod upkeep;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Router, middleware};
use graven_app::{App, Principal, Secret, Session};
use graven_values::{Code, Hash, OrFail, Result};

pub use self::tls::Tls;
use crate::Api;

/// For blocking work that no connection waits for any more.
const ABANDONED_WORK_GRACE: Duration = Duration::from_secs(3);

pub struct ServerOptions {
    pub listen: String,
    /// Names besides loopback's by which a server on loopback may be called, as through a proxy.
    pub allowed_hosts: Vec<String>,
    /// Who the sign-in link's holder acts as.
    pub owner: Principal,
    pub tls: Option<Tls>,
    /// How long to go on serving, though not ready, once told to stop.
    pub drain: Duration,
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
    failures: sign_in::Failures,
    sockets: socket::Sockets,
    inference: inference::Inference,
    health: health::Health,
    metrics: metrics::Metrics,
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
            std::io::Result::Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen()
            .or_fail(Code::InvalidInput, format_args!("cannot listen on {}", options.listen))
            .map_err(|error| error.hint("give a free HOST:PORT with --listen"))?;
        app.grant_grace();
        let shared = Shared {
            app,
            api: Api::default(),
            address,
            options,
            owner_digest: owner_token.digest(),
            failures: Default::default(),
            sockets: Default::default(),
            inference: Default::default(),
            health: Default::default(),
            metrics: Default::default(),
        };
        Ok(Self { listener, shared: Arc::new(shared) })
    }

    pub fn address(&self) -> SocketAddr {
        self.shared.address
    }

    /// Serves until `stopped` says so, then gives the requests under way some time to finish.
    pub fn run(self, stopped: impl Fn() -> bool + Send + Sync + 'static) -> Result<()> {
        let Self { listener, shared } = self;
        let runtime = tokio::runtime::Runtime::new().or_fail(Code::Unavailable, "cannot start the server")?;
        runtime.spawn(upkeep::keep_up(shared.clone()));
        let served = runtime.block_on(listen::serve(listener, router(shared.clone()), shared, stopped));
        runtime.shutdown_timeout(ABANDONED_WORK_GRACE);
        served.or_fail(Code::Unavailable, "the server failed")
    }
}

fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/packs/{id}", pack::routes())
        .route("/metrics", get(metrics::scrape))
        .route_layer(middleware::from_fn_with_state(shared.clone(), guard::authenticate))
        .route("/graphql", graphql::routes())
        .merge(graphiql::routes())
        .layer(middleware::from_fn_with_state(shared.clone(), guard::check_origin))
        .merge(inference::routes())
        .merge(health::routes())
        .layer(middleware::from_fn_with_state(shared.clone(), trace::observe))
        .with_state(shared)
}
