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
    pub reverse: bool,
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

/// The rows of one table that meet all of some conditions. Users' text is only ever bound.
pub(crate) struct Selection {
    table: &'static str,
    conditions: Vec<String>,
    values: Vec<Value>,
    /// What the rows are sorted by before their position.
    key: Option<String>,
}

impl Selection {
    pub fn of(table: &'static str) -> Self {
        Self { table, conditions: vec!["true".to_owned()], values: vec![], key: None }
    }

    /// The placeholder that stands for the value.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    pub fn require(&mut self, condition: String) {
        self.conditions.push(condition);
    }

    pub fn condition(&self) -> String {
        self.conditions.join(" AND ")
    }

    pub fn sort_by(&mut self, key: String) {
        self.key = Some(key);
    }

    pub fn equal(mut self, column: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            let value = self.bind(value.to_string());
            self.require(format!("{column} = {value}"));
        }
        self
    }

    pub fn docs<T: DeserializeOwned>(self, db: &Db, slice: Slice) -> Result<Page<T>> {
        self.page(db, slice, "doc", |row| doc_at(row, 1))
    }

    pub fn page<T>(
        mut self,
        db: &Db,
        slice: Slice,
        column: &str,
        read: impl Fn(&rusqlite::Row) -> Result<T>,
    ) -> Result<Page<T>> {
        let table = self.table;
        let count = format!("SELECT count(*) FROM {table} WHERE {}", self.condition());
        let total = slice.count.then(|| self.rows(db, &count, |row| number_at(row, 0))).transpose()?;
        let (past, way) = if slice.reverse { ("<", "DESC") } else { (">", "ASC") };
        let keys: Vec<_> = self.key.iter().cloned().chain(["position".to_owned()]).collect();
        if let Some(after) = slice.after {
            let (after, keys) = (self.bind(int(after.0)), keys.join(", "));
            let bound = if self.key.is_some() {
                format!("SELECT {keys} FROM {table} WHERE position = {after}")
            } else {
                after
            };
            self.require(format!("({keys}) {past} ({bound})"));
        }
        let order = keys.iter().map(|key| format!("{key} {way}")).collect::<Vec<_>>().join(", ");
        let (limit, conditions) = (self.bind(int(slice.first as u64 + 1)), self.condition());
        let sql = format!(
            "SELECT position, {column} FROM {table} WHERE {conditions} ORDER BY {order} LIMIT {limit}"
        );
        let mut items = self.rows(db, &sql, |row| Ok((Position(number_at(row, 0)?), read(row)?)))?;
        let more = items.len() > slice.first;
        items.truncate(slice.first);
        Ok(Page { items, more, total: total.and_then(|mut counts| counts.pop()) })
    }

    /// A statement takes the values up to the highest placeholder in it.
    pub fn rows<T>(&self, db: &Db, sql: &str, read: impl Fn(&rusqlite::Row) -> Result<T>) -> Result<Vec<T>> {
        let used = db.0.prepare_cached(sql)?.parameter_count();
        db.rows(sql, params_from_iter(&self.values[..used]), read)
    }
}
