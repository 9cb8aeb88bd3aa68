//! The handle on a log: appending and reading.

use std::sync::Arc;

use graven_domain::{Position, Record};
use graven_values::{Error, Result};

use crate::database::{Database, Pool};
use crate::row::damaged;
use crate::tree::{Head, TreeHash};
use crate::writer::{Appended, Decision, Intent, Pending, Queue};

/// Share one between the threads of a process. Dropping it waits for the appends already submitted.
///
/// Reads check each event against its stored hash, and fail with `Code::Corrupt` if they differ.
pub struct Log {
    queue: Queue,
    pub(crate) database: Database,
    pub(crate) pool: Arc<Pool>,
    pub(crate) notes: Arc<Pool>,
}

impl Log {
    /// Opens the log, first creating it or bringing its schema up to date if need be.
    pub fn open(database: &Database) -> Result<Self> {
        let (pool, notes) = database.pools();
        pool.with(|connection| connection.migrate())?;
        Ok(Self { queue: Queue::start(database.clone())?, database: database.clone(), pool, notes })
    }

    /// Queues an intent, waiting only if the queue is full. Intents are decided in the order queued.
    ///
    /// `decide` runs on the writer's thread while other writers are locked out, so it must be quick
    /// and must not call the log.
    pub fn submit(
        &self,
        intent: Intent,
        decide: impl FnOnce(&mut Decision) -> Result<()> + Send + 'static,
    ) -> Pending {
        self.queue.submit(intent, Box::new(decide))
    }

    /// Submits an intent, and waits until its events are on disk.
    pub fn append(
        &self,
        intent: Intent,
        decide: impl FnOnce(&mut Decision) -> Result<()> + Send + 'static,
    ) -> Result<Appended> {
        self.submit(intent, decide).wait()
    }

    pub fn size(&self) -> Result<Position> {
        self.pool.with(|connection| Ok(Position(connection.tree()?.size())))
    }

    pub fn head(&self) -> Result<Head> {
        self.pool.with(|connection| Ok(connection.tree()?.head()))
    }

    /// The hash of the event at a position, if the log has reached it.
    pub fn leaf_hash(&self, position: Position) -> Result<Option<TreeHash>> {
        self.pool.with(|connection| {
            let mut leaf = None;
            if (1..=connection.tree()?.size()).contains(&position.0) {
                connection.scan(position.0 - 1, position.0, |_, hash| leaf = Some(hash))?;
            }
            Ok(leaf)
        })
    }

    /// The next `limit` events after a position, in order and with no gap. Fewer means that the log ends.
    pub fn read(&self, after: Position, limit: usize) -> Result<Vec<Record>> {
        self.pool.with(|connection| {
            let last = connection.tree()?.size().min(after.0.saturating_add(limit as u64));
            let mut records = Vec::new();
            connection.scan(after.0, last, |record, _| records.push(record))?;
            Ok(records)
        })
    }

    /// The next `limit` events of a stream after a version, in order.
    pub fn read_stream(&self, stream: &str, after_version: u64, limit: usize) -> Result<Vec<Record>> {
        self.pool.with(|connection| {
            let mut records = Vec::new();
            connection.scan_stream(stream, after_version, limit, |record| {
                records.push(record);
                Ok(())
            })?;
            Ok(records)
        })
    }

    /// How many of these events, from the first, fit in `bytes`. The first always does.
    pub fn count_fitting(&self, positions: &[Position], bytes: u64) -> Result<usize> {
        if positions.len() < 2 {
            return Ok(positions.len());
        }
        let (sizes, mut total) = (self.pool.with(|connection| connection.sizes_at(positions))?, 0);
        let fitting = positions.iter().take_while(|at| {
            total += sizes.get(at).unwrap_or(&0);
            total <= bytes
        });
        Ok(fitting.count().max(1))
    }

    /// The event at each position, in the order asked. A position outside the log is `Code::NotFound`.
    pub fn read_at(&self, positions: &[Position]) -> Result<Vec<Record>> {
        self.pool.with(|connection| {
            let size = connection.tree()?.size();
            if let Some(outside) = positions.iter().find(|position| !(1..=size).contains(&position.0)) {
                return Err(Error::not_found(format!("there is no event at position {outside}"))
                    .hint(format!("positions start at 1, and the log has {size} events")));
            }
            let found = connection.records_at(positions)?;
            positions
                .iter()
                .map(|at| found.get(at).cloned().ok_or_else(|| damaged(*at, "is missing")))
                .collect()
        })
    }
}
