//! Workers' leases. Renewing one writes no event.

use async_graphql::{Context, Object, SimpleObject};
use graven_app::LEASE;
use graven_values::{Result, WorkerId};

use super::{parse_some, session};

#[derive(SimpleObject)]
struct Lease {
    worker: String,
    /// Unless it is renewed within this time, the worker's runs and executions are given up.
    seconds: f64,
}

#[derive(Default)]
pub struct LeaseMutation;

#[Object]
impl LeaseMutation {
    /// Without `worker`, takes a lease for a new one.
    async fn renew_lease(&self, ctx: &Context<'_>, worker: Option<String>) -> Result<Lease> {
        let worker = parse_some(worker)?.unwrap_or_else(WorkerId::random);
        session(ctx).renew_lease(worker)?;
        Ok(Lease { worker: worker.to_string(), seconds: LEASE.as_secs_f64() })
    }

    /// Gives up at once whatever the worker has not finished.
    async fn release_lease(&self, ctx: &Context<'_>, worker: String) -> Result<bool> {
        session(ctx).release_lease(worker.parse()?).map(|()| true)
    }
}
