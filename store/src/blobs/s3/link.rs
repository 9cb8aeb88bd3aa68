//! Runs requests to their end for callers that block: time limits, retries and the runtime.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, thread};

use tokio::runtime::{Builder, Runtime};

use super::fault::Fault;

/// How long a service that has answered before may be away, as for a restart.
const PATIENCE: Duration = Duration::from_secs(30);
/// One that has not is more likely misnamed, or down for long.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// A transfer that is slower than this is taken to have stalled.
const SLOWEST_BYTES_A_SECOND: u64 = 32 << 10;
const LONGEST_TRANSFER: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Link {
    /// Its one thread drives the sockets. Requests are polled, and so signed, on their callers' threads.
    runtime: OnceLock<io::Result<Runtime>>,
    reached: AtomicBool,
}

impl Link {
    /// `request` moves about `bytes`, and must be safe to repeat.
    pub fn run<T, F>(&self, bytes: u64, request: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let limit = LONGEST_TRANSFER.min(ANSWER_WITHIN + Duration::from_secs(bytes / SLOWEST_BYTES_A_SECOND));
        let patience = if self.reached.load(Relaxed) { PATIENCE } else { FIRST_PATIENCE };
        let (mut away_since, mut pause) = (None, Duration::from_millis(50));
        loop {
            let began = Instant::now();
            let result = self.attempt(limit, &request);
            if !matches!(result, Err(Fault::Away(_))) {
                self.reached.store(true, Relaxed);
                return result;
            }
            // A long transfer that broke off does not use up the patience.
            let waited = began.elapsed().min(ANSWER_WITHIN);
            if away_since.get_or_insert_with(|| Instant::now() - waited).elapsed() > patience {
                self.reached.store(false, Relaxed);
                return result;
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    fn attempt<T, F>(&self, limit: Duration, request: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let build = || Builder::new_multi_thread().worker_threads(1).thread_name("s3").enable_all().build();
        let runtime = self.runtime.get_or_init(build).as_ref().map_err(|cause| {
            Fault::Refused(cause.to_string(), "raise the limit on open files or threads".into())
        })?;
        // Not `Runtime::block_on`, which panics in another runtime. That one's budget must not apply either.
        let _inside = runtime.enter();
        match pollster::block_on(tokio::task::unconstrained(tokio::time::timeout(limit, request()))) {
            Ok(result) => Ok(result?),
            Err(_) => Err(Fault::Away(format!("no answer came in {} seconds", limit.as_secs()))),
        }
    }
}

/// A plain drop would panic inside another runtime.
impl Drop for Link {
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
