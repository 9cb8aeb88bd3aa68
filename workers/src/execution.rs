//! Drives one execution of a pipeline, whatever its steps do.

use graven_client::pipeline::Driven;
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
    pub fn start(client: &Client, plan: &PipelinePlan, stop: &Stop) -> Result<Self> {
        let lease = client.lease()?;
        let id = client.start_execution(plan, lease.worker())?;
        Ok(Self { id, client: client.about(id), lease, stop: stop.clone() })
    }

    pub fn resume(client: &Client, id: ExecutionId, stop: &Stop) -> Result<Self> {
        let driver = Self { id, client: client.about(id), lease: client.lease()?, stop: stop.clone() };
        driver.client.resume_execution(driver.driven()).map(|()| driver)
    }

    pub fn driven(&self) -> Driven {
        Driven { execution: self.id, worker: self.lease.worker() }
    }

    /// If `steps` fail, so does the execution, with their reason.
    pub fn drive<T>(&self, steps: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        steps(self).inspect_err(|error| {
            let reason = match error.code {
                // The execution has failed already, and may be another worker's by now.
                Code::LeaseLost => return,
                // A refusal of input may quote a cell, and rows never go into the log.
                Code::InvalidInput => "data was refused, for a cause that only its terminal showed",
                _ => &error.message,
            };
            if let Err(also) = self.client.fail_execution(self.id, reason) {
                tracing::debug!("execution {} will fail when its lease runs out: {also}", self.id);
            }
        })
    }

    /// A step that runs in this process.
    pub fn step<T>(&self, name: &str, work: impl FnOnce() -> Result<(RunEnd, T)>) -> Result<T> {
        self.stop.check()?;
        let attempt = self.client.start_step(self.driven(), name, &[], None)?;
        let (end, value) = work()?;
        self.client.finish_run(attempt, &end)?;
        Ok(value)
    }
}
