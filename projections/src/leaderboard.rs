//! Completed trials, ranked by each of their metrics. A top-N query reads N rows, whatever the
//! study's size.

use graven_domain::study::Standing;
use graven_values::{Direction, Name, RunId};

use crate::db::{Db, Result, int, json};
use crate::run::RunView;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE leaderboard (
        study TEXT, metric TEXT, value REAL, number INTEGER, run TEXT NOT NULL,
        PRIMARY KEY (study, metric, value, number)
    ) WITHOUT ROWID;
    CREATE INDEX leaderboard_descending ON leaderboard (study, metric, value DESC, number, run);
    CREATE TABLE fronts (study TEXT, number INTEGER, run TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (study, number))
        WITHOUT ROWID;";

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

/// Keeps the Pareto front, which with one objective is the best trial.
pub(crate) fn enter_front(
    db: &Db,
    front: &mut Vec<Standing>,
    study: &Name,
    run: RunId,
    new: Standing,
) -> Result<()> {
    let beats = if new.losses.len() > 1 { Standing::dominates } else { Standing::beats };
    if front.iter().any(|other| beats(other, &new)) {
        return Ok(());
    }
    for beaten in front.extract_if(.., |other| beats(&new, other)) {
        db.write("DELETE FROM fronts WHERE study = ? AND number = ?", (&**study, int(beaten.number)))?;
    }
    let row = (&**study, int(new.number), run.to_string(), json(&new)?);
    front.push(new);
    db.write("INSERT INTO fronts VALUES (?, ?, ?, ?)", row)
}

impl Db {
    /// The trials that no other beats in every objective, best first by the first.
    pub fn front(&self, study: &Name) -> Result<Vec<RunView>> {
        let sql = "SELECT runs.doc FROM fronts CROSS JOIN runs ON runs.id = fronts.run
                   WHERE fronts.study = ? ORDER BY fronts.doc ->> '$.losses[0]', number";
        self.docs(sql, [&**study])
    }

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
