//! Checked reads on one connection, which serve callers and the writer alike.

use std::collections::HashMap;

use graven_domain::{Position, Record};
use graven_values::Result;

use crate::database::{Cell, Connection, Visit};
use crate::row::{self, KeyDigest, corrupt, damaged};
use crate::tree::{Tree, TreeHash};

/// How many events a long read asks for at a time.
pub(crate) const PAGE: usize = 4096;

pub(crate) const RANGE: &str =
    "SELECT position, hash, body FROM events WHERE position > $1 AND position <= $2 ORDER BY position";

/// The tree in the one row of `size, peaks` that `query` shows.
pub(crate) fn tree(query: impl FnOnce(Visit) -> Result<()>) -> Result<Tree> {
    let mut heads = Vec::new();
    query(&mut |cells| {
        heads.push(match *cells {
            [Cell::Int(size @ 0..), Cell::Blob(peaks), ..] => Tree::from_peaks(size.unsigned_abs(), peaks),
            _ => None,
        });
        Ok(())
    })?;
    heads.pop().flatten().filter(|_| heads.is_empty()).ok_or_else(|| corrupt("the log's head is damaged"))
}

impl dyn Connection + '_ {
    pub fn tree(&mut self) -> Result<Tree> {
        tree(|visit| self.query("SELECT size, peaks FROM head", &[], visit))
    }

    /// Shows every event after `after` up to `last`, which the log must have reached.
    pub fn scan(&mut self, after: u64, last: u64, mut visit: impl FnMut(Record, TreeHash)) -> Result<()> {
        let mut reached = after;
        if reached < last {
            self.query(RANGE, &[Cell::int(after), Cell::int(last)], &mut |cells| {
                reached += 1;
                if row::position(cells).0 != reached {
                    return Err(damaged(Position(reached), "is missing"));
                }
                row::checked(cells).map(|(record, hash)| visit(record, hash))
            })?;
        }
        if reached < last { Err(damaged(Position(reached + 1), "is missing")) } else { Ok(()) }
    }

    /// Shows up to `limit` events of a stream, in order from version `after + 1`.
    pub fn scan_stream(
        &mut self,
        stream: &str,
        after: u64,
        limit: usize,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        row::check_name("stream", stream)?;
        let sql = "SELECT position, hash, body FROM events WHERE stream = $1 AND version > $2 \
                   ORDER BY version LIMIT $3";
        let mut version = after;
        self.query(sql, &[Cell::text(stream), Cell::int(after), Cell::int(limit)], &mut |cells| {
            let (record, _) = row::checked(cells)?;
            version += 1;
            if record.stream != stream || record.version != version {
                return Err(damaged(
                    record.position,
                    &format!("stands where event {version} of {stream} belongs"),
                ));
            }
            visit(record)
        })
    }

    pub fn stream_version(&mut self, stream: &str) -> Result<u64> {
        row::check_name("stream", stream)?;
        let sql = "SELECT position, hash, body FROM events WHERE stream = $1 ORDER BY version DESC LIMIT 1";
        let mut version = 0;
        self.query(sql, &[Cell::text(stream)], &mut |cells| {
            row::checked(cells).map(|(record, _)| version = record.version)
        })?;
        Ok(version)
    }

    /// The events at those of the positions that have one.
    pub fn records_at(&mut self, positions: &[Position]) -> Result<HashMap<Position, Record>> {
        let values: Vec<_> = positions.iter().map(|position| Cell::int(position.0)).collect();
        let mut found = HashMap::with_capacity(values.len());
        self.query_any("SELECT position, hash, body FROM events WHERE position", &values, &mut |cells| {
            row::checked(cells).map(|(record, _)| drop(found.insert(record.position, record)))
        })?;
        Ok(found)
    }

    /// The bytes of each of these events. Both back ends know them without reading a body.
    pub fn sizes_at(&mut self, positions: &[Position]) -> Result<HashMap<Position, u64>> {
        let values: Vec<_> = positions.iter().map(|position| Cell::int(position.0)).collect();
        let sql = "SELECT position, CAST(length(body) AS BIGINT) FROM events WHERE position";
        let mut found = HashMap::with_capacity(values.len());
        self.query_any(sql, &values, &mut |cells| {
            if let [_, Cell::Int(bytes)] = *cells {
                found.insert(row::position(cells), bytes.unsigned_abs());
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Where the appends begin that used any of these keys.
    pub fn find_keys(&mut self, keys: &[KeyDigest]) -> Result<HashMap<KeyDigest, Position>> {
        let values: Vec<_> = keys.iter().map(|key| Cell::Blob(key)).collect();
        let mut found = HashMap::new();
        self.query_any("SELECT position, key FROM events WHERE key", &values, &mut |cells| {
            if let [_, Cell::Blob(key)] = *cells {
                found.extend(key.try_into().ok().map(|key: KeyDigest| (key, row::position(cells))));
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The events of the append that begins at `first`, in a log of `size` events.
    pub fn append_at(&mut self, first: Position, size: u64) -> Result<Vec<Record>> {
        let mut records: Vec<Record> = Vec::new();
        let mut reached = first.0.saturating_sub(1);
        while reached < size && records.last().is_none_or(|record| record.causation == first) {
            let last = size.min(reached + 4 + records.len() as u64);
            self.scan(reached, last, |record, _| records.push(record))?;
            reached = last;
        }
        records.retain(|record| record.causation == first);
        Ok(records)
    }
}
