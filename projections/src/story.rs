//! Finds the events that stories are told from, by topic.

use graven_domain::story::Topic;
use graven_domain::{Event, Position, Record};

use crate::db::{Db, Result, int, number_at};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE topics (topic TEXT, position INTEGER, PRIMARY KEY (topic, position)) WITHOUT ROWID;";

pub(crate) fn project(db: &Db, record: &Record, event: &Event) -> Result<()> {
    Topic::all_of(event).iter().try_for_each(|topic| {
        db.write("INSERT INTO topics VALUES (?, ?)", (topic.to_string(), int(record.position.0)))
    })
}

impl Db {
    /// The last `most` events on a topic that lie before a position, newest first.
    pub fn about(&self, topic: &Topic, before: Position, most: usize) -> Result<Vec<Position>> {
        let sql =
            "SELECT position FROM topics WHERE topic = ? AND position < ? ORDER BY position DESC LIMIT ?";
        self.rows(sql, (topic.to_string(), int(before.0), int(most as u64)), |row| {
            number_at(row, 0).map(Position)
        })
    }
}
