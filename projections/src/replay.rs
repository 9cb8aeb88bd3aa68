//! Rebuilds the views beside the live ones, and mends those where they differ.

use graven_domain::Position;
use graven_values::{Code, Error, OrFail};

use crate::db::{Db, Result, made, number_at};
use crate::views::Views;

pub struct Replay {
    pub events: Position,
    pub differences: Vec<Difference>,
}

pub struct Difference {
    pub view: String,
    /// The rows that only one side had.
    pub rows: u64,
}

impl Views {
    /// A temporary folder beside the live views.
    pub fn scratch(&self) -> std::io::Result<tempfile::TempDir> {
        std::fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempdir_in(&self.folder))
    }

    pub fn replay(&self, seen: Position) -> Result<Replay, Error> {
        self.with(seen, |live| {
            let folder = self.scratch().or_fail(Code::Unavailable, "cannot make room for a replay")?;
            let path = folder.path().join("replay.sqlite");
            let fresh = Db::open(&path, true)?;
            fresh.create_tables()?;
            // Nearly all of the work is done before the live views are locked.
            fresh.advance(&self.log, seen)?;
            live.0.execute("ATTACH ? AS fresh", [path.to_string_lossy()])?;
            let replay = self.compare(live, &fresh);
            live.0.execute("DETACH fresh", [])?;
            replay
        })
    }

    fn compare(&self, live: &Db, fresh: &Db) -> Result<Replay> {
        // A write locks the live file alone. BEGIN IMMEDIATE would lock the attached one too.
        let transaction = live.0.unchecked_transaction()?;
        live.write("UPDATE main.progress SET position = position", [])?;
        let events = live.position()?;
        fresh.advance(&self.log, events)?;
        let mut differences = vec![];
        for view in fresh.texts("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name", [])? {
            let only = |a, b| {
                format!("(SELECT count(*) FROM (SELECT * FROM {a}.{view} EXCEPT SELECT * FROM {b}.{view}))")
            };
            let sql = format!("SELECT {} + {}", only("main", "fresh"), only("fresh", "main"));
            let rows = made(live.rows(&sql, [], |row| number_at(row, 0))?.pop())?;
            if rows > 0 {
                live.0.execute_batch(&format!(
                    "DELETE FROM main.{view}; INSERT INTO main.{view} SELECT * FROM fresh.{view}"
                ))?;
                differences.push(Difference { view, rows });
            }
        }
        transaction.commit()?;
        Ok(Replay { events, differences })
    }
}
