//! Keyset paging. Every listed row has the position of the event that made it, and that is its cursor.

use graven_domain::Position;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use serde::de::DeserializeOwned;

use crate::db::{Db, Result, doc_at, int, number_at};

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub after: Option<Position>,
    pub first: usize,
    pub newest_first: bool,
    /// Counting takes a scan, so it is done only when asked for.
    pub count: bool,
}

pub struct Page<T> {
    pub items: Vec<(Position, T)>,
    pub more: bool,
    pub total: Option<u64>,
}

impl<T> Page<T> {
    pub fn try_map<U, E>(self, convert: impl Fn(T) -> Result<U, E>) -> Result<Page<U>, E> {
        let items = self.items.into_iter().map(|(position, item)| Ok((position, convert(item)?)));
        Ok(Page { items: items.collect::<Result<_, E>>()?, more: self.more, total: self.total })
    }
}

/// The rows of one table that meet all of some conditions.
pub(crate) struct Selection {
    table: &'static str,
    conditions: Vec<String>,
    values: Vec<Value>,
}

impl Selection {
    pub fn of(table: &'static str) -> Self {
        Self { table, conditions: vec!["true".to_owned()], values: vec![] }
    }

    pub fn equal(self, column: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.and(format!("{column} = ?"), [value.to_string().into()]),
            None => self,
        }
    }

    /// `condition` is our own SQL, with a `?` for each value.
    pub fn and(mut self, condition: impl Into<String>, values: impl IntoIterator<Item = Value>) -> Self {
        self.conditions.push(condition.into());
        self.values.extend(values);
        self
    }

    pub fn docs<T: DeserializeOwned>(self, db: &Db, slice: Slice) -> Result<Page<T>> {
        self.page(db, slice, "doc", |row| doc_at(row, 1))
    }

    pub fn page<T>(
        self,
        db: &Db,
        slice: Slice,
        column: &str,
        read: impl Fn(&rusqlite::Row) -> Result<T>,
    ) -> Result<Page<T>> {
        let from = format!("FROM {} WHERE {}", self.table, self.conditions.join(" AND "));
        let count = || {
            db.rows(&format!("SELECT count(*) {from}"), params_from_iter(&self.values), |row| {
                number_at(row, 0)
            })
        };
        let total = slice.count.then(count).transpose()?.and_then(|counts| counts.first().copied());
        let (past, order, start) = if slice.newest_first { ("<", "DESC", u64::MAX) } else { (">", "ASC", 0) };
        let sql = format!(
            "SELECT position, {column} {from} AND position {past} ? ORDER BY position {order} LIMIT ?"
        );
        let bounds =
            [slice.after.map_or(start, |after| after.0), slice.first as u64 + 1].map(|n| Value::from(int(n)));
        let values = params_from_iter(self.values.iter().chain(&bounds));
        let mut items = db.rows(&sql, values, |row| Ok((Position(number_at(row, 0)?), read(row)?)))?;
        let more = items.len() > slice.first;
        items.truncate(slice.first);
        Ok(Page { items, more, total })
    }
}
