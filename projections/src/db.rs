//! A connection to the views, whose rows mostly hold a read model as JSON beside the columns by
//! which it is found.

use std::path::Path;
use std::time::Duration;

use graven_values::{Code, Error};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Another process may hold the write lock for one batch of events, or for a replay's comparison.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Fault {
    /// The file is missing, damaged or from another history. A rebuild cures it.
    Unsound(String),
    Other(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Unsound(error.to_string())
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{DatabaseBusy, DatabaseLocked, DiskFull, OutOfMemory, PermissionDenied, ReadOnly};
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked | DiskFull | OutOfMemory | PermissionDenied | ReadOnly) => {
                Self::Other(
                    Error::unavailable(format!("cannot use the views: {error}"))
                        .hint("check that the home folder is writable and has room"),
                )
            }
            _ => Self::Unsound(error.to_string()),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Other(error) => error,
            Fault::Unsound(cause) => {
                Error::new(Code::Unavailable, format!("cannot build the views: {cause}"))
                    .hint("check that the home folder is writable and has room")
            }
        }
    }
}

pub struct Db(pub(crate) Connection);

impl Db {
    pub(crate) fn open(path: &Path, create: bool) -> Result<Self> {
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768")?;
        Ok(Self(connection))
    }

    pub(crate) fn write(&self, sql: &str, params: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&rusqlite::Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    /// The read models in the first column of a query's rows.
    pub(crate) fn docs<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| doc_at(row, 0))
    }

    pub(crate) fn doc<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        let text: Option<String> =
            self.0.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    pub(crate) fn texts(&self, sql: &str, params: impl Params) -> Result<Vec<String>> {
        self.rows(sql, params, |row| Ok(row.get(0)?))
    }
}

pub(crate) fn doc_at<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(&row.get::<_, String>(column)?)?)
}

pub(crate) fn number_at(row: &rusqlite::Row, column: usize) -> Result<u64> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

pub(crate) fn json(doc: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(doc)?)
}

/// SQLite's integers are signed.
pub(crate) fn int(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// A row that earlier events must have made.
pub(crate) fn made<T>(row: Option<T>) -> Result<T> {
    row.ok_or_else(|| Fault::Unsound("a row is missing".to_owned()))
}
