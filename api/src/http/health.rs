//! `/healthz` and `/readyz`. They need no token, so they say little and cost little however often asked.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use futures::future::{self, BoxFuture, FutureExt};
use graven_app::App;
use graven_values::Result;
use tracing::Instrument;

use super::Shared;
use super::reply::blocking;

const FRESH_FOR: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Health {
    pub stopping: AtomicBool,
    /// Whether the views have caught up since the start. Until then, requests would wait for them.
    pub caught_up: AtomicBool,
    database: Probe,
    blobs: Probe,
}

impl Health {
    /// Each store's name, and whether it answers.
    pub async fn stores(&self, app: &Arc<App>) -> [(&'static str, bool); 2] {
        let (database, blobs) = tokio::join!(
            self.database.passes(app, App::check_database),
            self.blobs.passes(app, App::check_blobs)
        );
        [("database", database), ("blobs", blobs)]
    }
}

/// When a check ended, and whether it passed.
type Check = future::Shared<BoxFuture<'static, (Instant, bool)>>;

/// Callers share the latest check, so one that hangs takes up one thread and no more.
#[derive(Default)]
struct Probe(Mutex<Option<Check>>);

impl Probe {
    async fn passes(&self, app: &Arc<App>, check: fn(&App) -> Result<()>) -> bool {
        tokio::time::timeout(ANSWER_WITHIN, self.latest(app, check)).await.is_ok_and(|(_, passed)| passed)
    }

    fn latest(&self, app: &Arc<App>, check: fn(&App) -> Result<()>) -> Check {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|check| check.peek().is_some_and(|(ended, _)| ended.elapsed() > FRESH_FOR));
        let begin = || {
            let app = app.clone();
            let work = move || check(&app).inspect_err(|error| tracing::warn!("not ready: {error}"));
            let check = blocking(work).map(|outcome| (Instant::now(), outcome.is_ok()));
            let check = check.in_current_span().boxed().shared();
            // It ends on time even if every caller has given up.
            tokio::spawn(check.clone());
            check
        };
        latest.get_or_insert_with(begin).clone()
    }
}

pub fn routes() -> Router<Arc<Shared>> {
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready))
}

pub async fn ready(State(shared): State<Arc<Shared>>) -> (StatusCode, String) {
    let (health, not_ready) = (&shared.health, |why| (StatusCode::SERVICE_UNAVAILABLE, why));
    if health.stopping.load(Ordering::Relaxed) {
        return not_ready("shutting down\n".to_owned());
    }
    match health.stores(&shared.app).await.into_iter().find(|(_, answers)| !answers) {
        Some((store, _)) => not_ready(format!("{store} unavailable\n")),
        None if !health.caught_up.load(Ordering::Relaxed) => not_ready("catching up\n".to_owned()),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}
