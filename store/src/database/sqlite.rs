//! The log in a SQLite file, which the processes of one machine share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use graven_values::{Code, Error, OrFail, Result};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::{Cell, Connection, LOCK_TIMEOUT, Visit, missing};
use crate::row::{COLUMNS, NewRow, WIDTH};
use crate::tree::Tree;

const MIGRATIONS: &[&str] = &[include_str!("../../../migrations/sqlite/0001_log.sql")];
const NOTES_MIGRATIONS: &[&str] = &[include_str!("../../../migrations/sqlite-notes/0001_notes.sql")];

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    path: PathBuf,
    migrations: &'static [&'static str],
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let doing = format_args!("cannot make the folder of {}", path.display());
        let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        made.or_fail(Code::Unavailable, doing).map_err(|error| error.hint(CHECK_THE_FILE))?;
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI;
        let connection = rusqlite::Connection::open_with_flags(path, flags).and_then(configure);
        Ok(Self {
            connection: connection.map_err(|cause| trouble(path, cause))?,
            path: path.to_owned(),
            migrations: MIGRATIONS,
        })
    }

    /// Operational state has a file of its own. A file has one writer at a time, and on a busy machine
    /// a heartbeat that queued behind commits could wait out its lease.
    pub fn open_notes(log: &Path) -> Result<Self> {
        let mut notes =
            Self { migrations: NOTES_MIGRATIONS, ..Self::open(&log.with_extension("notes.sqlite"))? };
        notes.set_synchronous("NORMAL")?;
        notes.migrate().map(|()| notes)
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        self.query(sql, parameters, &mut |_| Ok(()))
    }

    fn set_synchronous(&self, level: impl std::fmt::Display) -> Result<()> {
        let set = self.connection.execute_batch(&format!("PRAGMA synchronous = {level}"));
        set.map_err(|cause| trouble(&self.path, cause))
    }

    fn missing_migrations(&self) -> Result<&'static [&'static str]> {
        let applied = self.connection.pragma_query_value(None, "user_version", |row| row.get(0));
        missing(self.migrations, applied.map_err(|cause| trouble(&self.path, cause))?)
    }
}

fn configure(mut connection: rusqlite::Connection) -> rusqlite::Result<rusqlite::Connection> {
    connection.busy_handler(Some(wait_for_lock))?;
    // Where waiting could deadlock, as when two processes turn a new file to WAL, SQLite fails at once.
    let mut attempts = 0;
    while let Err(cause) = connection.pragma_update(None, "journal_mode", "WAL") {
        attempts += 1;
        if cause.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_for_lock(attempts) {
            return Err(cause);
        }
    }
    // Only with `fullfsync` does macOS flush the drive's own cache.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    // Commits keep rewriting the same few pages of the index, which a rarer checkpoint copies less often.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -16000")?;
    Ok(connection)
}

/// SQLite's own handler backs off to a try every 100 ms, which a busy writer can starve.
fn wait_for_lock(attempts: i32) -> bool {
    const PAUSE: Duration = Duration::from_millis(1);
    std::thread::sleep(PAUSE);
    PAUSE * attempts.unsigned_abs() < LOCK_TIMEOUT
}

impl Connection for Sqlite {
    fn migrate(&mut self) -> Result<()> {
        if self.missing_migrations()?.is_empty() {
            return Ok(());
        }
        self.execute("BEGIN IMMEDIATE", &[])?;
        let steps = self.missing_migrations()?.concat();
        let script = format!("{steps} PRAGMA user_version = {}; COMMIT", self.migrations.len());
        self.connection.execute_batch(&script).map_err(|cause| trouble(&self.path, cause))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<()> {
        let failed = |cause| trouble(&self.path, cause);
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(parameters)).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            let mut cells = [Cell::Null; WIDTH];
            for (column, cell) in cells[..width].iter_mut().enumerate() {
                *cell = row.get_ref(column).map_err(failed)?.into();
            }
            visit(&cells[..width])?;
        }
        Ok(())
    }

    fn execute_durably(&mut self, sql: &str, parameters: &[Cell]) -> Result<()> {
        let usual = self.connection.pragma_query_value(None, "synchronous", |row| row.get::<_, i64>(0));
        let usual = usual.map_err(|cause| trouble(&self.path, cause))?;
        self.set_synchronous("FULL")?;
        let done = self.execute(sql, parameters);
        done.and(self.set_synchronous(usual))
    }

    fn query_any(&mut self, sql: &str, values: &[Cell], visit: Visit) -> Result<()> {
        let sql = format!("{sql} = $1");
        values.iter().try_for_each(|value| self.query(&sql, &[*value], visit))
    }

    fn clock(&self) -> &'static str {
        "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
    }

    fn lock_head(&mut self, visit: Visit) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        self.query("SELECT size, peaks FROM head", &[], visit)
    }

    fn insert(&mut self, rows: &[NewRow]) -> Result<()> {
        let failed = |cause| trouble(&self.path, cause);
        let sql = format!("INSERT INTO events ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)");
        let mut insert = self.connection.prepare_cached(&sql).map_err(failed)?;
        rows.iter()
            .try_for_each(|row| insert.execute(params_from_iter(row.cells())).map(drop))
            .map_err(failed)
    }

    fn commit(&mut self, rows: &[NewRow], head: &Tree) -> Result<()> {
        self.insert(rows)?;
        let head = [Cell::int(head.size()), Cell::Blob(head.peaks())];
        self.execute("UPDATE head SET size = $1, peaks = $2", &head)?;
        self.execute("COMMIT", &[])
    }

    fn unlock_head(&mut self) -> Result<()> {
        self.execute("ROLLBACK", &[])
    }

    fn is_lost(&self) -> bool {
        false
    }
}

impl<'a> From<ValueRef<'a>> for Cell<'a> {
    fn from(value: ValueRef<'a>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Int(number),
            ValueRef::Text(bytes) => Self::Text(bytes),
            ValueRef::Blob(bytes) => Self::Blob(bytes),
            ValueRef::Real(_) => Self::Other,
        }
    }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Self::Null | Self::Other => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(number),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

const CHECK_THE_FILE: &str = "check that you may write there, and that the disk has room";

fn trouble(path: &Path, cause: rusqlite::Error) -> Error {
    let (code, hint) = match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            (Code::Unavailable, "another process holds the log's lock; resume or end it, and try again")
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            (Code::Corrupt, "check the path, or restore the file from a backup")
        }
        Some(ErrorCode::ConstraintViolation) => {
            (Code::Unavailable, "try again, and run `graven audit verify` if it goes on")
        }
        _ => (Code::Unavailable, CHECK_THE_FILE),
    };
    Error::new(code, format!("cannot use the log in {}: {cause}", path.display())).hint(hint)
}
