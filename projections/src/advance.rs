//! Brings a views file up to a position of the log.

use graven_domain::{Event, Position, Record};
use graven_store::Log;
use rusqlite::{Transaction, TransactionBehavior};

use crate::db::{Db, Fault, Result, int, made, number_at};
use crate::{
    access, audit, dataset, leaderboard, market, metric, model, pack, pipeline, prune, run, space, study,
};

/// Part of the file's name. Raise it whenever a schema or a projection changes.
pub(crate) const VERSION: u32 = 1;

/// Events to a transaction: few enough to bound memory and to let other processes take turns.
const BATCH: u64 = 4096;

const PROGRESS: &str = "
    CREATE TABLE progress (position INTEGER NOT NULL, leaf TEXT);
    INSERT INTO progress VALUES (0, NULL);";

impl Db {
    pub(crate) fn create_tables(&self) -> Result<()> {
        let schemas = [
            PROGRESS,
            access::SCHEMA,
            audit::SCHEMA,
            dataset::SCHEMA,
            leaderboard::SCHEMA,
            market::SCHEMA,
            metric::SCHEMA,
            model::SCHEMA,
            pack::SCHEMA,
            pipeline::SCHEMA,
            prune::SCHEMA,
            run::SCHEMA,
            space::SCHEMA,
            study::SCHEMA,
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
            let records = log.read(after, (goal.0 - after.0).min(BATCH) as usize)?;
            let last = records.last().map(|record| record.position).ok_or_else(|| {
                graven_values::Error::corrupt(format!("event {} is missing from the log", after.0 + 1))
                    .hint("run `graven audit verify`")
            })?;
            records.iter().try_for_each(|record| self.project(record))?;
            self.write("UPDATE progress SET position = ?, leaf = ?", (int(last.0), leaf_at(log, last)?))?;
            transaction.commit()?;
        }
        Ok(())
    }

    fn project(&self, record: &Record) -> Result<()> {
        audit::project(self, record)?;
        match Event::decode(record)? {
            Event::Origin(..) => Ok(()),
            Event::Token(name, event) => access::project(self, record, name, event),
            Event::Pack(id, event) => pack::project(self, record, id, event),
            Event::Run(id, event) => run::project(self, record, id, event),
            Event::NamedSpace(name, event) => space::project(self, record, name, event),
            Event::Study(name, event) => study::project(self, record, name, event),
            Event::Dataset(name, event) => dataset::project(self, record, name, event),
            Event::Model(name, event) => model::project(self, record, name, event),
            Event::Execution(id, event) => pipeline::project(self, record, id, event),
            Event::Island(id, event) => market::project_island(self, record, id, event),
            Event::Learnware(id, event) => market::project_learnware(self, record, id, event),
            Event::TagLibrary(_, event) => market::project_tags(self, event),
        }
    }
}

fn leaf_at(log: &Log, position: Position) -> Result<Option<String>> {
    Ok(log.leaf_hash(position)?.map(|hash| hash.to_string()))
}
