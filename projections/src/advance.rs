//! Brings a views file up to a position of the log.

use std::sync::mpsc;
use std::thread;

use graven_domain::{Event, Position, Record};
use graven_store::Log;
use rusqlite::{Transaction, TransactionBehavior};

use crate::db::{Db, Fault, Result, int, made, number_at};
use crate::erasure;
use crate::pending::Pending;
use crate::{
    access, audit, dataset, leaderboard, market, metric, model, pack, pipeline, prune, run, space, story,
    study,
};

/// Part of the file's name. Raise it whenever a schema or a projection changes.
pub(crate) const VERSION: u32 = 6;

/// Events that are read at a time.
const PAGE: u64 = 4096;
const PAGE_BYTES: u64 = 16 << 20;
/// Events to a transaction. Where ids are far apart, each commit writes many pages of their indexes.
const BATCH: u64 = 128 * PAGE;
/// In KiB, for the time of a long catch-up.
const LARGE_CACHE: i64 = 256 << 10;

const PROGRESS: &str = "
    CREATE TABLE progress (position INTEGER NOT NULL, leaf TEXT);
    INSERT INTO progress VALUES (0, NULL);";

impl Db {
    pub(crate) fn create_tables(&self) -> Result<()> {
        let schemas = [
            PROGRESS,
            access::SCHEMA,
            crate::attachment::SCHEMA,
            audit::SCHEMA,
            dataset::SCHEMA,
            erasure::SCHEMA,
            leaderboard::SCHEMA,
            market::SCHEMA,
            metric::SCHEMA,
            model::SCHEMA,
            pack::SCHEMA,
            pipeline::SCHEMA,
            crate::prediction::SCHEMA,
            prune::SCHEMA,
            run::SCHEMA,
            space::SCHEMA,
            story::SCHEMA,
            study::SCHEMA,
            crate::webhook::SCHEMA,
        ];
        Ok(self
            .0
            .execute_batch(&format!("PRAGMA journal_mode = WAL; BEGIN; {} COMMIT;", schemas.concat()))?)
    }

    fn progress(&self) -> Result<(Position, Option<String>)> {
        let read = |row: &rusqlite::Row| Ok((Position(number_at(row, 0)?), row.get(1)?));
        made(self.rows("SELECT position, leaf FROM progress", [], read)?.pop())
    }

    /// The last event that the views reflect.
    pub fn position(&self) -> Result<Position> {
        Ok(self.progress()?.0)
    }

    /// Fails if the file was built from events that this log does not hold, as after a restore.
    pub(crate) fn check_against(&self, log: &Log) -> Result<()> {
        let (position, leaf) = self.progress()?;
        if position.0 == 0 || leaf == leaf_at(log, position)? {
            return Ok(());
        }
        Err(Fault::Unsound(format!("they were built from another event {position}")))
    }

    pub(crate) fn lock(&self) -> Result<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?)
    }

    pub(crate) fn advance(&self, log: &Log, goal: Position) -> Result<()> {
        while self.position()? < goal {
            let transaction = self.lock()?;
            // Another process may have done the work while we waited for the lock.
            let after = self.position()?;
            if after >= goal {
                break;
            }
            let last = Position(goal.0.min(after.0 + BATCH));
            self.project_all(log, after, last)?;
            self.write("UPDATE progress SET position = ?, leaf = ?", (int(last.0), leaf_at(log, last)?))?;
            transaction.commit()?;
        }
        Ok(())
    }

    /// A long stretch is read and decoded on a second thread.
    fn project_all(&self, log: &Log, after: Position, last: Position) -> Result<()> {
        let mut read = after.0;
        let mut pages = std::iter::from_fn(move || {
            let page = (read < last.0).then(|| read_page(log, read, PAGE.min(last.0 - read)))?;
            read = page.as_ref().map_or(last.0, |page| read + page.len() as u64);
            Some(page)
        });
        let project = |page: Result<Page>| {
            let mut pending = Pending::default();
            page?.into_iter().try_for_each(|(record, event)| self.project(&mut pending, &record, event))?;
            pending.flush(self)
        };
        if last.0 - after.0 <= PAGE {
            return pages.try_for_each(project);
        }
        let usual: i64 = self.0.pragma_query_value(None, "cache_size", |row| row.get(0))?;
        self.0.pragma_update(None, "cache_size", -LARGE_CACHE)?;
        let projected = thread::scope(|scope| {
            let (send, receive) = mpsc::sync_channel(2);
            scope.spawn(move || pages.try_for_each(|page| send.send(page).ok()));
            receive.into_iter().try_for_each(project)
        });
        self.0.pragma_update(None, "cache_size", usual)?;
        projected
    }

    fn project(&self, pending: &mut Pending, record: &Record, event: Event) -> Result<()> {
        audit::project(self, record)?;
        story::project(self, record, &event)?;
        if !matches!(event, Event::Run(..) | Event::Study(..) | Event::Pack(..)) {
            pending.flush(self)?;
        }
        match event {
            Event::Origin(..) | Event::Signing(..) => Ok(()),
            Event::Token(name, event) => access::project(self, record, name, event),
            Event::Pack(id, event) => pack::project(self, record, id, event),
            Event::Run(id, event) => run::project(self, pending, record, id, event),
            Event::Erasure(what, event) => erasure::project(self, record, &what, event),
            Event::NamedSpace(name, event) => space::project(self, record, name, event),
            Event::Study(name, event) => study::project(self, pending, record, name, event),
            Event::Dataset(name, event) => dataset::project(self, record, name, event),
            Event::Model(name, event) => model::project(self, record, name, event),
            Event::Protection(_, event) => model::project_protection(self, event),
            Event::Prediction(_, event) => crate::prediction::project(self, record, event),
            Event::Execution(id, event) => pipeline::project(self, record, id, event),
            Event::Webhook(id, event) => crate::webhook::project(self, record, id, event),
            Event::Island(id, event) => market::project_island(self, record, id, event),
            Event::Learnware(id, event) => market::project_learnware(self, record, id, event),
            Event::TagLibrary(_, event) => market::project_tags(self, event),
        }
    }
}

type Page = Vec<(Record, Event)>;

fn read_page(log: &Log, after: u64, most: u64) -> Result<Page> {
    let count = log.count_fitting(&Vec::from_iter((after + 1..=after + most).map(Position)), PAGE_BYTES)?;
    let records = log.read(Position(after), count)?;
    if records.len() < count {
        let missing = format!("event {} is missing from the log", after + records.len() as u64 + 1);
        return Err(graven_values::Error::corrupt(missing).hint("run `graven audit verify`").into());
    }
    records.into_iter().map(|record| Ok(Event::decode(&record).map(|event| (record, event))?)).collect()
}

fn leaf_at(log: &Log, position: Position) -> Result<Option<String>> {
    Ok(log.leaf_hash(position)?.map(|hash| hash.to_string()))
}
