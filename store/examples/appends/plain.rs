//! The other side: one connection that inserts ready-made rows, a durable transaction for each batch.

use graven_domain::Record;
use graven_store::Database;
use sha2::{Digest, Sha256};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, NoTls, Statement};

use crate::Result;

#[derive(Clone, Copy)]
pub enum Table {
    /// Also the stream, version and hash, with the unique index that any event store needs.
    Indexed,
    /// Only the position and the body.
    Bare,
}

pub struct Row {
    position: i64,
    body: Vec<u8>,
    stream: String,
    version: i64,
    hash: Vec<u8>,
}

impl Row {
    pub fn new(record: Record) -> Result<Self> {
        let body = serde_json::to_vec(&record)?;
        let (position, version) = (record.position.0.try_into()?, record.version.try_into()?);
        Ok(Self { position, hash: Sha256::digest(&body).to_vec(), body, stream: record.stream, version })
    }
}

pub enum Plain {
    Sqlite(rusqlite::Connection),
    /// With a statement for each `Table`.
    Postgres(Runtime, Client, [Statement; 2]),
}

impl Plain {
    pub fn open(database: &Database) -> Result<Self> {
        let tables = |integer, bytes, text| {
            format!(
                "CREATE TABLE bare (position {integer} PRIMARY KEY, body {bytes});
                 CREATE TABLE by_stream (position {integer} PRIMARY KEY, body {bytes}, stream {text},
                     version {integer}, hash {bytes}, UNIQUE (stream, version))"
            )
        };
        match database {
            Database::Sqlite(path) => {
                let connection = rusqlite::Connection::open(path)?;
                // The settings of the log's own connections.
                connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
                connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -16000")?;
                connection.execute_batch(&tables("INTEGER", "BLOB", "TEXT"))?;
                Ok(Self::Sqlite(connection))
            }
            Database::Postgres(url) => {
                let runtime = Builder::new_current_thread().enable_all().build()?;
                let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls))?;
                runtime.spawn(connection);
                runtime.block_on(client.batch_execute(&tables("bigint", "bytea", r#"text COLLATE "C""#)))?;
                let bare = "SELECT unnest($1::bigint[]), unnest($2::bytea[])";
                let rest = "unnest($3::text[]), unnest($4::bigint[]), unnest($5::bytea[])";
                let indexed =
                    runtime.block_on(client.prepare(&format!("INSERT INTO by_stream {bare}, {rest}")))?;
                let bare = runtime.block_on(client.prepare(&format!("INSERT INTO bare {bare}")))?;
                Ok(Self::Postgres(runtime, client, [indexed, bare]))
            }
        }
    }

    pub fn insert(&mut self, table: Table, rows: &[Row]) -> Result<()> {
        match self {
            Self::Sqlite(connection) => insert_sqlite(connection, table, rows),
            Self::Postgres(runtime, client, statements) => {
                let statement = &statements[table as usize];
                let columns: [&(dyn ToSql + Sync); 5] = [
                    &column(rows, |row| &row.position),
                    &column(rows, |row| &row.body),
                    &column(rows, |row| &row.stream),
                    &column(rows, |row| &row.version),
                    &column(rows, |row| &row.hash),
                ];
                Ok(runtime
                    .block_on(client.execute(statement, &columns[..statement.params().len()]))
                    .map(drop)?)
            }
        }
    }
}

fn column<T>(rows: &[Row], field: impl Fn(&Row) -> &T) -> Vec<&T> {
    rows.iter().map(field).collect()
}

fn insert_sqlite(connection: &mut rusqlite::Connection, table: Table, rows: &[Row]) -> Result<()> {
    let transaction = connection.transaction()?;
    let mut insert = transaction.prepare_cached(match table {
        Table::Indexed => "INSERT INTO by_stream VALUES (?, ?, ?, ?, ?)",
        Table::Bare => "INSERT INTO bare VALUES (?, ?)",
    })?;
    for Row { position, body, stream, version, hash } in rows {
        match table {
            Table::Indexed => insert.execute((position, body, stream, version, hash))?,
            Table::Bare => insert.execute((position, body))?,
        };
    }
    drop(insert);
    Ok(transaction.commit()?)
}
