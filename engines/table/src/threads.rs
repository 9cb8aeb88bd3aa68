//! Threads that last as long as one call, so that a program may fork between calls.

use rayon::ThreadPool;
use rayon::prelude::*;

pub struct Threads(Option<ThreadPool>);

impl Threads {
    /// Small inputs are read sooner than threads start, and stay on the caller's thread.
    pub fn for_bytes(bytes: usize) -> Self {
        Self((bytes > 1 << 20).then(|| rayon::ThreadPoolBuilder::new().build().ok()).flatten())
    }

    pub fn map<T: Send, U: Send>(&self, items: Vec<T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
        match &self.0 {
            Some(pool) => pool.install(|| items.into_par_iter().map(work).collect()),
            None => items.into_iter().map(work).collect(),
        }
    }
}
