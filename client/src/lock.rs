//! A lock for threads that may be waiting when the process forks. parking_lot queues its waiters in one
//! global table, which in a forked child would point into the stacks of threads that are gone.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[derive(Default)]
pub struct Lock<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes those who wait.
    pub fn announce(&self) {
        self.changed.notify_all();
    }

    pub fn lock_when(&self, holds: impl Fn(&T) -> bool) -> MutexGuard<'_, T> {
        self.changed.wait_while(self.lock(), |value| !holds(value)).unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets go until the next announcement, or for this long.
    pub fn wait<'a>(&self, guard: MutexGuard<'a, T>, longest: Duration) -> MutexGuard<'a, T> {
        self.changed.wait_timeout(guard, longest).unwrap_or_else(PoisonError::into_inner).0
    }
}
