//! `/metrics`, for Prometheus. Every label's values come from a fixed set, and none from a caller.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use graven_app::Principal;
use graven_values::{Code, OrFail};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

use super::Shared;
use super::reply::{Reply, blocking, warn_if_ours};

const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 13] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    errors: Family<Labels<1>, Counter>,
    stores: Family<Labels<1>, Gauge>,
    events: Gauge,
    workers: Gauge,
    pub under_way: Gauge,
    pub views_lag: Gauge,
    pub upkeep_failures: Counter,
    pub predicted_rows: Counter,
    models_loaded: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("graven");
        let durations = Family::<_, Histogram>::new_with_constructor(|| Histogram::new(SECONDS));
        registry.register("http_request_duration_seconds", "Time to an answer's headers", durations.clone());
        registry.register("build", "This program", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
        let started = ConstGauge::new(jiff::Timestamp::now().as_second());
        registry.register("start_time_seconds", "When this node started, since 1970", started);
        let all = &mut registry;
        Self {
            requests: add(all, "http_requests", "Requests that have ended"),
            under_way: add(all, "http_requests_in_flight", "Requests under way"),
            errors: add(all, "graphql_errors", "GraphQL answers over HTTP that had such an error"),
            stores: add(all, "store_up", "Whether the store answers"),
            events: add(all, "log_events", "The size of the log"),
            workers: add(all, "workers", "Workers that hold a lease, on any node"),
            views_lag: add(all, "views_lag_events", "Events that the views lacked at the last upkeep"),
            upkeep_failures: add(all, "upkeep_failures", "Rounds of upkeep that failed"),
            predicted_rows: add(all, "predicted_rows", "Rows that models have predicted"),
            models_loaded: add(all, "models_loaded", "Versions of models in memory"),
            durations,
            registry,
        }
    }
}

impl Metrics {
    pub fn count_request(&self, route: &str, status: u16, took: Duration) {
        let route = ("route", route.to_owned());
        self.requests.get_or_create(&[route.clone(), ("status", status.to_string())]).inc();
        self.durations.get_or_create(&[route]).observe(took.as_secs_f64());
    }

    /// GraphQL reports most failures with the status 200, so they are counted apart.
    pub fn count_errors(&self, response: &async_graphql::Response) {
        let mut counted = vec![];
        for error in &response.errors {
            let code = error.source::<graven_values::Error>().map_or(Code::InvalidInput, |ours| ours.code);
            if !counted.contains(&code) {
                counted.push(code);
                self.errors.get_or_create(&[("code", code.to_string())]).inc();
                warn_if_ours(code, &error.message);
            }
        }
    }
}

pub async fn scrape(
    State(shared): State<Arc<Shared>>,
    Extension(principal): Extension<Principal>,
) -> Reply<impl IntoResponse> {
    let (session, metrics) = (shared.session(principal), &shared.metrics);
    let vitals = blocking(move || session.vitals()).await?;
    metrics.events.set(vitals.events.0 as i64);
    metrics.models_loaded.set(shared.app.models_loaded() as i64);
    metrics.workers.set(vitals.workers as i64);
    for (store, answers) in shared.health.stores(&shared.app).await {
        metrics.stores.get_or_create(&[("store", store.to_owned())]).set(answers.into());
    }
    let mut text = String::new();
    encode(&mut text, &metrics.registry).or_fail(Code::Internal, "cannot write the metrics")?;
    Ok(([(header::CONTENT_TYPE, FORMAT)], text))
}
