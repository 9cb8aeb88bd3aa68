//! A worker's lease, renewed in the background for as long as it is held.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use graven_values::{Result, WorkerId};
use serde::Deserialize;
use serde_json::json;

use crate::Client;

/// So that a few renewals in a row may fail before the lease runs out.
const RENEWALS_PER_LEASE: f64 = 5.0;

/// By then a silent worker has lost its lease, and that has been noticed.
pub const GIVEN_UP_WITHIN: Duration = graven_app::LEASE.saturating_add(Duration::from_secs(3));

pub struct Lease {
    worker: WorkerId,
    heartbeat: Option<(Sender<()>, JoinHandle<()>)>,
}

#[derive(Deserialize)]
struct Renewed {
    worker: WorkerId,
    seconds: f64,
}

impl Client {
    pub fn lease(&self) -> Result<Lease> {
        let Renewed { worker, seconds } = self.renew(None)?;
        let (client, (hold, held)) = (self.clone(), mpsc::channel());
        let heartbeat = thread::spawn(move || {
            // What goes wrong here shows in the worker's next write; a lease that cannot be released runs out.
            while held.recv_timeout(Duration::from_secs_f64(seconds / RENEWALS_PER_LEASE))
                == Err(RecvTimeoutError::Timeout)
            {
                let _ = client.renew(Some(worker));
            }
            let _ = client.graphql(
                "mutation($worker: String!) { releaseLease(worker: $worker) }",
                json!({"worker": worker}),
            );
        });
        Ok(Lease { worker, heartbeat: Some((hold, heartbeat)) })
    }

    fn renew(&self, worker: Option<WorkerId>) -> Result<Renewed> {
        let mutation = "mutation($worker: String) { renewLease(worker: $worker) { worker seconds } }";
        self.ask(mutation, json!({"worker": worker}), "/renewLease")
    }
}

impl Lease {
    pub fn worker(&self) -> WorkerId {
        self.worker
    }
}

/// Gives up whatever the worker has not finished.
impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((hold, heartbeat)) = self.heartbeat.take() {
            drop(hold);
            let _ = heartbeat.join();
        }
    }
}
