//! One connection to the server, driven by the thread that uses it.

use std::cell::Cell;
use std::error::Error as _;

use graven_values::{Code, Error, OrFail, Result};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Client;
use tokio_postgres::error::{Severity, SqlState};

use super::address::Address;
use crate::database::LOCK_TIMEOUT;

const CHECK_THE_SERVER: &str = "check that the server is running, and the URL's host, port and sslmode";

pub(super) struct Session {
    pub client: Client,
    driver: Driver,
    server: String,
    hung_up: Cell<bool>,
}

/// A runtime with no threads of its own. Unlike a bare one, it may be dropped by an async task.
struct Driver(Option<Runtime>);

impl Driver {
    fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("only dropping takes the runtime").block_on(work)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Session {
    pub fn connect(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        let (server, tls, patience) = (address.server(), address.trust.connector()?, address.patience());
        let runtime = Builder::new_current_thread().enable_all().build();
        let driver = Driver(Some(runtime.or_fail(Code::Unavailable, "cannot connect to PostgreSQL")?));
        let connect = async {
            let (client, connection) = address.config.connect(tls).await?;
            tokio::spawn(connection);
            client.batch_execute(&settings()).await.map(|()| client)
        };
        match driver.block_on(async { tokio::time::timeout(patience, connect).await }) {
            Ok(Ok(client)) => Ok(Self { client, driver, server, hung_up: Cell::new(false) }),
            Ok(Err(cause)) => Err(trouble(&server, &cause)),
            Err(_) => Err(unavailable(&server, &format!("no answer in {patience:?}"), CHECK_THE_SERVER)),
        }
    }

    pub fn run<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.driver.block_on(work).map_err(|cause| {
            let severity = cause.as_db_error().and_then(|refusal| refusal.parsed_severity());
            self.hung_up.set(cause.is_closed() || severity == Some(Severity::Fatal));
            trouble(&self.server, &cause)
        })
    }

    pub fn is_lost(&self) -> bool {
        self.hung_up.get() || self.client.is_closed()
    }
}

/// A writer that stalls with the lock is cut off before those who wait for it give up. Every query
/// has one good plan, an index scan, which must not hang on the statistics of a fast-growing table.
fn settings() -> String {
    let wait = LOCK_TIMEOUT.as_millis();
    format!(
        "SET lock_timeout = {wait}; SET idle_in_transaction_session_timeout = {};
         SET default_transaction_isolation = 'read committed';
         SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off;
         SET plan_cache_mode = force_generic_plan;
         SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
        wait / 2
    )
}

fn trouble(server: &str, cause: &tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error() else {
        let detail = cause.source().map(|detail| format!(": {detail}")).unwrap_or_default();
        return unavailable(server, &format!("{cause}{detail}"), CHECK_THE_SERVER);
    };
    let hint = match *refusal.code() {
        SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            "check the URL's user, password and sslmode"
        }
        SqlState::INVALID_CATALOG_NAME => "check the database's name, or create it with `createdb`",
        SqlState::INSUFFICIENT_PRIVILEGE => "connect as the database's owner",
        SqlState::DUPLICATE_TABLE => "give graven a database of its own",
        SqlState::LOCK_NOT_AVAILABLE => "another connection holds the log's lock; end it, and try again",
        _ => "try again, and see the server's log if it goes on",
    };
    unavailable(server, refusal.message(), hint)
}

fn unavailable(server: &str, cause: &str, hint: &str) -> Error {
    Error::unavailable(format!("cannot use PostgreSQL at {server}: {cause}")).hint(hint)
}
