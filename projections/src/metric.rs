//! The points of each run's metrics, kept as packed segments, and their summaries.

use graven_domain::Record;
use graven_domain::metric::Segment;
use graven_values::{Real, RunId};
use serde::{Deserialize, Serialize};

use crate::db::{Db, Result, int};

/// A point is a step and a value, 8 little-endian bytes each. SQLite would turn a NaN into NULL.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE segments (
        run TEXT, key TEXT, position INTEGER, part INTEGER, points BLOB NOT NULL,
        PRIMARY KEY (run, key, position, part)
    ) WITHOUT ROWID;";

/// `min` and `max` pass over NaN.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub last: Real,
    pub step: i64,
    pub min: Real,
    pub max: Real,
    pub count: u64,
}

impl Default for Summary {
    fn default() -> Self {
        let none = Real(f64::NAN);
        Self { last: none, step: 0, min: none, max: none, count: 0 }
    }
}

impl Summary {
    pub(crate) fn add(&mut self, segment: &Segment) {
        for (&step, &last) in segment.steps.iter().zip(&segment.values) {
            let (min, max) = (Real(self.min.0.min(last.0)), Real(self.max.0.max(last.0)));
            *self = Self { last, step, min, max, count: self.count + 1 };
        }
    }
}

pub(crate) fn keep(db: &Db, record: &Record, run: RunId, segments: &[Segment]) -> Result<()> {
    segments.iter().zip(0..).try_for_each(|(segment, part)| {
        let points = segment.steps.iter().zip(&segment.values);
        let points: Vec<u8> =
            points.flat_map(|(step, value)| [step.to_le_bytes(), value.0.to_le_bytes()]).flatten().collect();
        let row = (run.to_string(), &segment.key, int(record.position.0), part, points);
        db.write("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", row)
    })
}

/// A new attempt starts its curves again. The log keeps the old ones.
pub(crate) fn forget(db: &Db, run: RunId) -> Result<()> {
    db.write("DELETE FROM segments WHERE run = ?", [run.to_string()])
}

impl Db {
    /// Every point of one metric of a run's latest attempt.
    pub fn series(&self, run: RunId, key: &str) -> Result<Segment> {
        let sql = "SELECT points FROM segments WHERE run = ? AND key = ? ORDER BY position, part";
        let bytes = self.rows(sql, (run.to_string(), key), |row| Ok(row.get::<_, Vec<u8>>(0)?))?.concat();
        let points = bytes.as_chunks::<8>().0.as_chunks::<2>().0.iter();
        let (steps, values) =
            points.map(|[step, value]| (i64::from_le_bytes(*step), Real(f64::from_le_bytes(*value)))).unzip();
        Ok(Segment { key: key.to_owned(), steps, values })
    }
}
