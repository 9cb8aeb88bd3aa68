//! What a node does unasked: it keeps its views up to date, unloads models that are gone, and gives
//! up the work of silent workers.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use graven_values::Result;

use super::Shared;
use super::reply::blocking;

const EVERY: Duration = Duration::from_secs(1);

pub async fn keep_up(shared: Arc<Shared>) {
    loop {
        let node = shared.clone();
        if let Err(refusal) = blocking(move || round(&node)).await {
            shared.metrics.upkeep_failures.inc();
            tracing::warn!("upkeep failed: {}", refusal.0);
        }
        tokio::time::sleep(EVERY).await;
    }
}

fn round(shared: &Shared) -> Result<()> {
    shared.metrics.views_lag.set(shared.app.catch_up()? as i64);
    shared.health.caught_up.store(true, Ordering::Relaxed);
    shared.app.unload_gone()?;
    shared.app.tidy(None)
}
