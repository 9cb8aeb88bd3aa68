//! Completed trials, ranked by each of their metrics. A top-N query reads N rows, whatever the
//! study's size.

use graven_values::{Direction, Name};

use crate::db::{Db, Result, int};
use crate::run::RunView;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE leaderboard (
        study TEXT, metric TEXT, value REAL, number INTEGER, run TEXT NOT NULL,
        PRIMARY KEY (study, metric, value, number)
    ) WITHOUT ROWID;
    CREATE INDEX leaderboard_descending ON leaderboard (study, metric, value DESC, number, run);";

/// NaN and infinite values never rank.
pub(crate) fn enter(db: &Db, study: &Name, number: u64, run: &RunView) -> Result<()> {
    let mut finite = run.metrics.iter().filter_map(|(key, summary)| Some((key, summary.last.finite()?)));
    finite.try_for_each(|(key, value)| {
        db.write(
            "INSERT INTO leaderboard VALUES (?, ?, ?, ?, ?)",
            (&**study, key, value, int(number), run.id.to_string()),
        )
    })
}

impl Db {
    /// Best first. Of equal values, the earlier trial leads.
    pub fn top(&self, study: &Name, metric: &str, direction: Direction, n: usize) -> Result<Vec<RunView>> {
        let order = if direction == Direction::Minimize { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT doc FROM leaderboard AS board CROSS JOIN runs ON runs.id = board.run
             WHERE board.study = ? AND metric = ? ORDER BY value {order}, number LIMIT ?"
        );
        self.docs(&sql, (&**study, metric, int(n as u64)))
    }
}
