//! The two back ends behind one small trait. SQL that both understand is written once, by the callers.

mod pool;
mod postgres;
mod sqlite;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use graven_values::{Error, Result};

pub(crate) use pool::{Pool, run};

use crate::row::NewRow;
use crate::tree::Tree;

/// How long a writer waits for another one to release the head.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Where a log is kept. It has no `Debug`, since a URL may hold a password.
#[derive(Clone)]
pub enum Database {
    Sqlite(PathBuf),
    /// A URL such as `postgres://user:password@host/database?sslmode=verify-full`.
    Postgres(String),
}

impl Database {
    pub(crate) fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::connect(url)?),
        })
    }

    /// The connections for the log, and those for operational state.
    pub(crate) fn pools(&self) -> (Arc<Pool>, Arc<Pool>) {
        let database = self.clone();
        let log = Arc::new(Pool::new(move || database.connect()));
        match self.clone() {
            Self::Sqlite(path) => {
                (log, Arc::new(Pool::new(move || Ok(Box::new(sqlite::Sqlite::open_notes(&path)?)))))
            }
            Self::Postgres(_) => (log.clone(), log),
        }
    }
}

/// A parameter, or a column exactly as stored. Text stays bytes: a damaged row need not be UTF-8.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    Int(i64),
    Text(&'a [u8]),
    Blob(&'a [u8]),
    /// A type that the log never writes.
    Other,
}

impl<'a> Cell<'a> {
    /// Saturates, as no position, version or limit can reach the largest integer.
    pub fn int(number: impl TryInto<i64>) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }

    pub fn text(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }

    pub fn optional(bytes: Option<&'a [u8]>) -> Self {
        bytes.map_or(Self::Null, Self::Blob)
    }
}

/// Is shown each row in turn, so that a long result needs no memory.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[Cell]) -> Result<()>;

/// After a method has failed with `Code::Unavailable`, the connection is fit only to be dropped.
pub(crate) trait Connection: Send {
    /// Brings the schema up to date, whoever else is doing the same.
    fn migrate(&mut self) -> Result<()>;

    /// Runs a statement whose parameters first appear in the order `$1`, `$2`, …
    fn query(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<()>;

    /// Runs a statement, and waits for the disk even on a connection that does not as a rule.
    fn execute_durably(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        self.query(sql, parameters, &mut |_| Ok(()))
    }

    /// Runs a query that ends in `WHERE column`, for the rows where that column is one of `values`.
    fn query_any(&mut self, sql: &str, values: &[Cell], visit: Visit) -> Result<()>;

    /// SQL for the database's time, in milliseconds since 1970.
    fn clock(&self) -> &'static str;

    /// Begins a transaction that shuts out other writers, and shows the head's `size, peaks`.
    fn lock_head(&mut self, visit: Visit) -> Result<()>;

    /// Adds rows within that transaction.
    fn insert(&mut self, rows: &[NewRow]) -> Result<()>;

    /// Adds the last rows, moves the head and durably ends the transaction.
    fn commit(&mut self, rows: &[NewRow], head: &Tree) -> Result<()>;

    /// Ends the transaction with nothing written.
    fn unlock_head(&mut self) -> Result<()>;

    /// Whether the server has hung up, so that a new connection may fare better.
    fn is_lost(&self) -> bool;
}

/// The migrations that a database at schema version `applied` still lacks.
fn missing<'a>(migrations: &'a [&'a str], applied: i64) -> Result<&'a [&'a str]> {
    usize::try_from(applied).ok().and_then(|applied| migrations.get(applied..)).ok_or_else(|| {
        let known = migrations.len();
        Error::invalid(format!(
            "the log is from a newer graven: its schema is version {applied}, not {known}"
        ))
        .hint("upgrade graven")
    })
}
