//! A new database on either back end, and direct access to it such as its administrator has.

use std::sync::LazyLock;

use graven_store::{Database, Log};
use graven_testbed::Postgres;
use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};

static SERVER: LazyLock<Postgres> = LazyLock::new(Postgres::start);

pub struct Site {
    pub database: Database,
    _folder: Option<TempDir>,
}

impl Site {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { database: Database::Sqlite(folder.path().join("home/log.db")), _folder: Some(folder) }
    }

    pub fn postgres() -> Self {
        Self::at(SERVER.database())
    }

    /// A database that exists already, by its `location`.
    pub fn at(location: String) -> Self {
        let is_url = location.starts_with("postgres://");
        let database = if is_url { Database::Postgres(location) } else { Database::Sqlite(location.into()) };
        Self { database, _folder: None }
    }

    pub fn open(&self) -> Log {
        Log::open(&self.database).unwrap()
    }

    /// The path or the URL.
    pub fn location(&self) -> &str {
        match &self.database {
            Database::Sqlite(path) => path.to_str().unwrap(),
            Database::Postgres(url) => url,
        }
    }

    pub fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if matches!(self.database, Database::Sqlite(_)) { sqlite } else { postgres }
    }

    pub fn try_run(&self, script: &str) -> Result<(), String> {
        match &self.database {
            Database::Sqlite(path) => rusqlite::Connection::open(path)
                .unwrap()
                .execute_batch(script)
                .map_err(|cause| cause.to_string()),
            Database::Postgres(url) => ask_postgres(url, script).map(drop),
        }
    }

    pub fn run(&self, script: &str) {
        self.try_run(script).unwrap_or_else(|cause| panic!("{script}: {cause}"));
    }

    /// The first column of a query, which must be text.
    pub fn texts(&self, query: &str) -> Vec<String> {
        match &self.database {
            Database::Sqlite(path) => {
                let connection = rusqlite::Connection::open(path).unwrap();
                let mut statement = connection.prepare(query).unwrap();
                statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
            Database::Postgres(url) => ask_postgres(url, query).unwrap(),
        }
    }

    /// Where the operational state is.
    pub fn notes(&self) -> Self {
        let database = match &self.database {
            Database::Sqlite(path) => Database::Sqlite(path.with_extension("notes.sqlite")),
            shared => shared.clone(),
        };
        Self { database, _folder: None }
    }

    pub fn bodies(&self) -> Vec<String> {
        let text = self.pick("CAST(body AS TEXT)", "convert_from(body, 'UTF8')");
        self.texts(&format!("SELECT {text} FROM events ORDER BY position"))
    }

    /// Bytes as an SQL literal.
    pub fn bytes(&self, bytes: impl AsRef<[u8]>) -> String {
        let hex = hex::encode(bytes);
        self.pick(format!("x'{hex}'"), format!(r"'\x{hex}'::bytea"))
    }

    /// Removes the triggers, and copies the log so that `restore` can put it back.
    pub fn unguard(&self) {
        self.run(self.pick(
            "DROP TRIGGER events_refuse_update; DROP TRIGGER events_refuse_delete",
            "DROP TRIGGER events_refuse_change ON events",
        ));
        self.run(
            "CREATE TABLE old_events AS SELECT * FROM events; CREATE TABLE old_head AS SELECT * FROM head",
        );
    }

    pub fn restore(&self) {
        self.run(
            "BEGIN; DELETE FROM events; INSERT INTO events SELECT * FROM old_events;
             DELETE FROM head; INSERT INTO head SELECT * FROM old_head; COMMIT",
        );
    }
}

fn ask_postgres(url: &str, script: &str) -> Result<Vec<String>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (client, connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
    runtime.spawn(connection);
    let messages = runtime.block_on(client.simple_query(script)).map_err(|cause| format!("{cause:?}"))?;
    let first = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    };
    Ok(messages.iter().filter_map(first).collect())
}
