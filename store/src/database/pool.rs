//! A few connections, opened when first needed and replaced when lost.

use graven_values::{Code, Result};
use parking_lot::{Condvar, Mutex};

use super::{Connection, Database};

const MOST_CONNECTIONS: usize = 8;

pub(crate) struct Pool {
    database: Database,
    /// The places that are not lent out. The last is lent first, so that few connections open.
    free: Mutex<Vec<Option<Box<dyn Connection>>>>,
    returned: Condvar,
}

struct Loan<'a> {
    pool: &'a Pool,
    place: Option<Box<dyn Connection>>,
}

impl Pool {
    pub fn new(database: Database) -> Self {
        let free = Mutex::new((0..MOST_CONNECTIONS).map(|_| None).collect());
        Self { database, free, returned: Condvar::new() }
    }

    /// Runs `work`, which must be safe to repeat, on a free connection.
    pub fn with<T>(&self, work: impl FnMut(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let mut free = self.free.lock();
        self.returned.wait_while(&mut free, |free| free.is_empty());
        let mut loan = Loan { pool: self, place: free.pop().flatten() };
        drop(free);
        self.database.run(&mut loan.place, work)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.pool.free.lock().push(self.place.take());
        self.pool.returned.notify_one();
    }
}

impl Database {
    /// Runs `work` on the connection in `place`. If there is none, or it turns out to have been lost
    /// while idle, runs it on a new one. A connection that gave trouble is not put back.
    pub(crate) fn run<T>(
        &self,
        place: &mut Option<Box<dyn Connection>>,
        mut work: impl FnMut(&mut dyn Connection) -> Result<T>,
    ) -> Result<T> {
        let was_idle = place.is_some();
        let mut connection = place.take().map_or_else(|| self.connect(), Ok)?;
        let outcome = work(&mut *connection);
        if !outcome.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
            *place = Some(connection);
        } else if was_idle && connection.is_lost() {
            return self.run(place, work);
        }
        outcome
    }
}
