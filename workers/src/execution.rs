//! Drives one execution of a pipeline, whatever its steps do.

use graven_client::run::RunEnd;
use graven_client::{Client, Lease};
use graven_domain::pipeline::PipelinePlan;
use graven_values::{Code, ExecutionId, Result};

use crate::Stop;

pub struct Driver {
    pub id: ExecutionId,
    pub client: Client,
    pub lease: Lease,
    pub stop: Stop,
}

impl Driver {
    /// Starts an execution and hands it to `steps`. If they fail, it fails with their reason, which
    /// discards its data.
    pub fn run<T>(
        client: &Client,
        plan: &PipelinePlan,
        stop: &Stop,
        steps: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let lease = client.lease()?;
        let id = client.start_execution(plan, lease.worker())?;
        let driver = Self { id, client: client.about(id), lease, stop: stop.clone() };
        steps(&driver).inspect_err(|error| {
            // A refusal of input may quote a cell, and rows never go into the log.
            let reason =
                if error.code == Code::InvalidInput { "a step refused its input" } else { &error.message };
            if let Err(also) = driver.client.fail_execution(id, reason) {
                tracing::debug!("execution {id} will fail when its lease runs out: {also}");
            }
        })
    }

    pub fn step<T>(&self, name: &str, work: impl FnOnce() -> Result<(RunEnd, T)>) -> Result<T> {
        self.stop.check()?;
        let attempt = self.client.start_step(self.id, name)?;
        let (end, value) = work()?;
        self.client.finish_run(attempt, &end)?;
        Ok(value)
    }
}
