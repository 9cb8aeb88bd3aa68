//! The log in PostgreSQL, which several machines can share. A small group costs two round trips.

mod address;
mod cells;
mod session;
mod tls;

use std::collections::HashMap;
use std::pin::pin;

use futures::TryStreamExt;
use futures::future::try_join;
use graven_values::Result;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Row, Statement};

use super::{Cell, Connection, Visit, missing};
use crate::row::{COLUMNS, NewRow, WIDTH};
use crate::tree::Tree;
use session::Session;

const MIGRATIONS: &[&str] = &[include_str!("../../../../migrations/postgres/0001_log.sql")];

/// Names the advisory lock under which the schema changes: "graven" in ASCII.
const MIGRATION_LOCK: i64 = 0x67_72_61_76_65_6e;

/// Turns an array for each of `COLUMNS` into rows.
const UNNEST: &str = "SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::bigint[]), \
                      unnest($4::bytea[]), unnest($5::bytea[]), unnest($6::bytea[]), unnest($7::bytea[])";

pub(super) struct Postgres {
    session: Session,
    prepared: HashMap<String, Statement>,
}

impl Postgres {
    pub fn connect(url: &str) -> Result<Self> {
        Ok(Self { session: Session::connect(url)?, prepared: HashMap::new() })
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.session.run(self.session.client.batch_execute(sql))
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql.to_owned(), self.session.run(self.session.client.prepare(sql))?);
        }
        Ok(self.prepared[sql].clone())
    }

    fn stream(&mut self, sql: &str, parameters: &[impl ToSql], visit: Visit) -> Result<()> {
        let statement = self.prepare(sql)?;
        self.session.run(async {
            let mut rows =
                pin!(self.session.client.query_raw(&statement, parameters.iter().map(erase)).await?);
            while let Some(row) = rows.try_next().await? {
                if let Err(error) = visit(&cells(&row)?[..row.len()]) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }

    fn number(&mut self, sql: &str) -> Result<i64> {
        self.session.run(async { self.session.client.query_typed_one(sql, &[]).await?.try_get(0) })
    }

    fn missing_migrations(&mut self) -> Result<&'static [&'static str]> {
        missing(MIGRATIONS, self.number("SELECT coalesce(max(version), 0) FROM graven_schema")?)
    }
}

fn columns(rows: &[NewRow]) -> [Vec<Cell<'_>>; WIDTH] {
    let rows: Vec<_> = rows.iter().map(NewRow::cells).collect();
    std::array::from_fn(|column| rows.iter().map(|row| row[column]).collect())
}

fn erase(parameter: &impl ToSql) -> &dyn ToSql {
    parameter
}

fn cells(row: &Row) -> Result<[Cell<'_>; WIDTH], tokio_postgres::Error> {
    let mut cells = [Cell::Null; WIDTH];
    for (column, cell) in cells[..row.len()].iter_mut().enumerate() {
        *cell = row.try_get(column)?;
    }
    Ok(cells)
}

impl Connection for Postgres {
    fn migrate(&mut self) -> Result<()> {
        let is_set_up = self.number("SELECT count(to_regclass('graven_schema'))")? == 1;
        if is_set_up && self.missing_migrations()?.is_empty() {
            return Ok(());
        }
        self.script(&format!(
            "BEGIN; SELECT pg_advisory_xact_lock({MIGRATION_LOCK});
             CREATE TABLE IF NOT EXISTS graven_schema (version bigint PRIMARY KEY)"
        ))?;
        let (steps, version) = (self.missing_migrations()?.concat(), MIGRATIONS.len());
        self.script(&format!(
            "{steps} INSERT INTO graven_schema VALUES ({version}) ON CONFLICT DO NOTHING; COMMIT"
        ))
    }

    fn query(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<()> {
        self.stream(sql, parameters, visit)
    }

    fn query_any(&mut self, sql: &str, values: &[Cell], visit: Visit) -> Result<()> {
        if values.is_empty() { Ok(()) } else { self.stream(&format!("{sql} = ANY($1)"), &[values], visit) }
    }

    fn clock(&self) -> &'static str {
        "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
    }

    fn lock_head(&mut self, visit: Visit) -> Result<()> {
        let lock = self.prepare("SELECT size, peaks FROM head FOR UPDATE")?;
        let client = &self.session.client;
        let ((), heads) =
            self.session.run(try_join(client.batch_execute("BEGIN"), client.query(&lock, &[])))?;
        heads.iter().try_for_each(|head| visit(&self.session.run(async { cells(head) })?[..head.len()]))
    }

    fn insert(&mut self, rows: &[NewRow]) -> Result<()> {
        self.stream(&format!("INSERT INTO events ({COLUMNS}) {UNNEST}"), &columns(rows), &mut |_| Ok(()))
    }

    fn commit(&mut self, rows: &[NewRow], head: &Tree) -> Result<()> {
        let advance = "UPDATE head SET size = $8, peaks = $9";
        let insert =
            self.prepare(&format!("WITH moved AS ({advance}) INSERT INTO events ({COLUMNS}) {UNNEST}"))?;
        let columns = columns(rows);
        let head = [Cell::int(head.size()), Cell::Blob(head.peaks())];
        let parameters: Vec<_> = columns.iter().map(erase).chain(head.iter().map(erase)).collect();
        let client = &self.session.client;
        // Both are sent at once, in this order. If the insert fails, the server turns COMMIT into ROLLBACK.
        self.session
            .run(try_join(client.execute_raw(&insert, parameters), client.batch_execute("COMMIT")))
            .map(drop)
    }

    fn unlock_head(&mut self) -> Result<()> {
        self.script("ROLLBACK")
    }

    fn is_lost(&self) -> bool {
        self.session.is_lost()
    }
}
