//! One caller's request: who asks, and the only ways in which use cases read and write.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use graven_domain::access::Role;
use graven_domain::{Event, Position};
use graven_projections::{Db, Fault, Views};
use graven_store::{Appended, Decision, Intent};
use graven_values::{Code, Error, Result};

use crate::past::Past;
use crate::{App, Principal};

/// Lives for one request. Its reads see every write that was acknowledged before it began.
pub struct Session {
    pub(crate) app: Arc<App>,
    pub(crate) principal: Principal,
    /// How far the views must have come; 0 until the first read asks the log.
    seen: AtomicU64,
    /// Where it reads the views as they once stood.
    pub(crate) past: Option<Past>,
}

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// A write repeated with the same key takes effect once, and answers as it did the first time.
    pub key: Option<String>,
    /// Streams, and the version at which each must be.
    pub expected: Vec<(String, u64)>,
    pub correlation: Option<String>,
}

/// What a use case made, and where in the log it ends.
pub struct Written<T> {
    pub position: Position,
    pub value: T,
}

impl WriteOptions {
    pub(crate) fn about(mut self, subject: impl ToString) -> Self {
        self.correlation.get_or_insert_with(|| subject.to_string());
        self
    }
}

impl Session {
    pub fn new(app: Arc<App>, principal: Principal) -> Self {
        Self { app, principal, seen: AtomicU64::new(0), past: None }
    }

    pub(crate) fn require(&self, role: Role) -> Result<()> {
        if role == Role::Write {
            self.check_present()?;
        }
        if self.principal.role >= role {
            return Ok(());
        }
        Err(Error::new(
            Code::Forbidden,
            format!("this needs the {role} role, and the token has {}", self.principal.role),
        )
        .hint(format!("an admin can make one with `graven token create NAME --role {role}`")))
    }

    pub fn read<T>(&self, query: impl Fn(&Db) -> Result<T, Fault>) -> Result<T> {
        self.require(Role::Read)?;
        self.views().read(self.seen()?, query)
    }

    pub(crate) fn views(&self) -> &Views {
        self.past.as_ref().map_or(&self.app.views, |past| &past.views)
    }

    pub(crate) fn seen(&self) -> Result<Position> {
        if let Some(past) = &self.past {
            return Ok(past.position);
        }
        if self.seen.load(Ordering::Relaxed) == 0 {
            self.seen.fetch_max(self.app.log.size()?.0, Ordering::Relaxed);
        }
        Ok(Position(self.seen.load(Ordering::Relaxed)))
    }

    /// Makes later reads see what has been written since the first.
    pub(crate) fn look_again(&self) {
        self.seen.store(0, Ordering::Relaxed);
    }

    /// One atomic append. The files of any packs that it retires are deleted before it returns.
    pub(crate) fn append(
        &self,
        options: &WriteOptions,
        decide: impl FnOnce(&mut Decision) -> Result<()> + Send + 'static,
    ) -> Result<Appended> {
        self.require(Role::Write)?;
        let WriteOptions { key, expected, correlation } = options.clone();
        let appended = self
            .app
            .log
            .append(Intent { actor: self.principal.actor.clone(), correlation, key, expected }, decide)?;
        self.look_again();
        if appended.records.iter().any(|record| record.kind == "PackRetired") {
            self.app.sweep_or_warn();
        }
        Ok(appended)
    }

    /// The first append with this key, if there was one. A use case whose preparation would fail
    /// the second time asks this first.
    pub(crate) fn repeated(&self, options: &WriteOptions) -> Result<Option<Appended>> {
        let Some(key) = &options.key else { return Ok(None) };
        let probe =
            self.append(&WriteOptions { key: Some(key.clone()), ..WriteOptions::default() }, |_| Ok(()))?;
        Ok((!probe.records.is_empty()).then_some(probe))
    }
}

/// What `pick` takes from the first event that it wants.
pub(crate) fn find<T>(appended: &Appended, pick: impl Fn(Event) -> Option<T>) -> Result<Option<T>> {
    appended.records.iter().find_map(|record| Event::decode(record).map(&pick).transpose()).transpose()
}

/// Takes a use case's answer from its events, so that a repeated key gets the first answer.
pub(crate) fn answer<T>(appended: &Appended, pick: impl Fn(Event) -> Option<T>) -> Result<Written<T>> {
    let value = find(appended, pick)?.ok_or_else(|| {
        Error::conflict("the idempotency key was used for another kind of write")
            .hint("use a new key for each write")
    })?;
    Ok(Written { position: appended.position, value })
}
