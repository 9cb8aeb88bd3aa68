//! A few connections, opened when first needed and replaced when lost.

use graven_values::{Code, Result};
use parking_lot::{Condvar, Mutex};

use super::Connection;

const MOST_CONNECTIONS: usize = 8;

pub(crate) struct Pool {
    connect: Box<dyn Fn() -> Result<Box<dyn Connection>> + Send + Sync>,
    /// The places that are not lent out. The last is lent first, so that few connections open.
    free: Mutex<Vec<Option<Box<dyn Connection>>>>,
    returned: Condvar,
}

struct Loan<'a> {
    pool: &'a Pool,
    place: Option<Box<dyn Connection>>,
}

impl Pool {
    pub fn new(connect: impl Fn() -> Result<Box<dyn Connection>> + Send + Sync + 'static) -> Self {
        let free = Mutex::new((0..MOST_CONNECTIONS).map(|_| None).collect());
        Self { connect: Box::new(connect), free, returned: Condvar::new() }
    }

    /// Runs `work`, which must be safe to repeat, on a free connection.
    pub fn with<T>(&self, work: impl FnMut(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let mut free = self.free.lock();
        self.returned.wait_while(&mut free, |free| free.is_empty());
        let mut loan = Loan { pool: self, place: free.pop().flatten() };
        drop(free);
        run(&self.connect, &mut loan.place, work)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.pool.free.lock().push(self.place.take());
        self.pool.returned.notify_one();
    }
}

/// Runs `work` on the connection in `place`. If there is none, or it turns out to have been lost
/// while idle, runs it on a new one. A connection that gave trouble is not put back.
pub(crate) fn run<T>(
    connect: &dyn Fn() -> Result<Box<dyn Connection>>,
    place: &mut Option<Box<dyn Connection>>,
    mut work: impl FnMut(&mut dyn Connection) -> Result<T>,
) -> Result<T> {
    let was_idle = place.is_some();
    let mut connection = place.take().map_or_else(connect, Ok)?;
    let outcome = work(&mut *connection);
    if !outcome.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
        *place = Some(connection);
    } else if was_idle && connection.is_lost() {
        return run(connect, place, work);
    }
    outcome
}
