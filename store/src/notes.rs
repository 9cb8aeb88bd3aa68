//! Operational state beside the log: leases and notes, which change in place and replay never reads.

use std::collections::BTreeSet;
use std::time::Duration;

use graven_values::{Result, WorkerId};

use crate::Log;
use crate::database::Cell;
use crate::row::check_name;

const LEASE: &str = "lease/";
const NOTE: &str = "note/";
const REMOVE: &str = "DELETE FROM notes WHERE key = $1";

impl Log {
    /// Counts the worker as alive for `term` from now, by the database's clock.
    pub fn renew_lease(&self, worker: WorkerId, term: Duration) -> Result<()> {
        let key = format!("{LEASE}{worker}");
        let term = lease_term(term);
        self.notes.with(|connection| {
            let now = connection.clock();
            let renew = format!(
                "INSERT INTO notes (key, value, expires) VALUES ($1, $2, {now} + $3) \
                 ON CONFLICT (key) DO UPDATE SET expires = excluded.expires"
            );
            connection.query(&renew, &[Cell::text(&key), Cell::Blob(&[]), term], &mut |_| Ok(()))
        })
    }

    pub fn release_lease(&self, worker: WorkerId) -> Result<()> {
        self.remove(&format!("{LEASE}{worker}"))
    }

    /// The workers whose leases have not run out.
    pub fn live_workers(&self) -> Result<BTreeSet<WorkerId>> {
        // A lease is cleared late, so that nearly all calls only read.
        const CLEARED_AFTER_MS: i64 = 3_600_000;
        self.notes.with(|connection| {
            let now = connection.clock();
            let (mut live, mut any_long_dead) = (BTreeSet::new(), false);
            let leases = format!("SELECT key, expires - {now} FROM notes WHERE expires IS NOT NULL");
            connection.query(&leases, &[], &mut |cells| {
                if let [Cell::Text(key), Cell::Int(left)] = *cells {
                    any_long_dead |= left < -CLEARED_AFTER_MS;
                    live.extend(lessee(key).filter(|_| left > 0));
                }
                Ok(())
            })?;
            if any_long_dead {
                let clear = format!("DELETE FROM notes WHERE expires < {now} - {CLEARED_AFTER_MS}");
                connection.query(&clear, &[], &mut |_| Ok(()))?;
            }
            Ok(live)
        })
    }

    pub fn note(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let key = note_key(key)?;
        self.notes.with(|connection| {
            let mut note = None;
            connection.query(
                "SELECT value FROM notes WHERE key = $1",
                &[Cell::text(&key)],
                &mut |cells| {
                    if let [Cell::Blob(value)] = cells {
                        note = Some(value.to_vec());
                    }
                    Ok(())
                },
            )?;
            Ok(note)
        })
    }

    /// Stores a note, or with `None` removes it. A power cut may undo that.
    pub fn set_note(&self, key: &str, value: Option<&[u8]>) -> Result<()> {
        let key = note_key(key)?;
        let (sql, parameters) = setting(&key, value);
        self.change(sql, &parameters)
    }

    /// `set_note`, and on disk when it returns.
    pub fn set_durable_note(&self, key: &str, value: Option<&[u8]>) -> Result<()> {
        let key = note_key(key)?;
        let (sql, parameters) = setting(&key, value);
        self.notes.with(|connection| connection.execute_durably(sql, &parameters))
    }

    /// What follows `folder/` in the keys of the notes that begin so.
    pub fn notes_in(&self, folder: &str) -> Result<Vec<String>> {
        // '0' is the character after '/'.
        let (from, to) = (note_key(&format!("{folder}/"))?, note_key(&format!("{folder}0"))?);
        self.notes.with(|connection| {
            let mut names = vec![];
            let keys = "SELECT key FROM notes WHERE key >= $1 AND key < $2";
            connection.query(keys, &[Cell::text(&from), Cell::text(&to)], &mut |cells| {
                if let [Cell::Text(key)] = cells {
                    names.push(String::from_utf8_lossy(&key[from.len()..]).into_owned());
                }
                Ok(())
            })?;
            Ok(names)
        })
    }

    pub(crate) fn remove(&self, key: &str) -> Result<()> {
        self.change(REMOVE, &[Cell::text(key)])
    }

    pub(crate) fn change(&self, sql: &str, parameters: &[Cell]) -> Result<()> {
        self.notes.with(|connection| connection.query(sql, parameters, &mut |_| Ok(())))
    }
}

fn setting<'a>(key: &'a str, value: Option<&'a [u8]>) -> (&'static str, Vec<Cell<'a>>) {
    let set = "INSERT INTO notes (key, value) VALUES ($1, $2) \
               ON CONFLICT (key) DO UPDATE SET value = excluded.value";
    match value {
        Some(value) => (set, vec![Cell::text(key), Cell::Blob(value)]),
        None => (REMOVE, vec![Cell::text(key)]),
    }
}

/// At most half the range, so that adding the time cannot overflow.
pub(crate) fn lease_term(term: Duration) -> Cell<'static> {
    Cell::int(term.as_millis().min(1 << 62))
}

pub(crate) fn note_key(key: &str) -> Result<String> {
    check_name("note's key", key).map(|()| format!("{NOTE}{key}"))
}

fn lessee(key: &[u8]) -> Option<WorkerId> {
    str::from_utf8(key).ok()?.strip_prefix(LEASE)?.parse().ok()
}
