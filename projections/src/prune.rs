//! Each trial's loss at the rungs that it has reached, for studies that prune.

use graven_domain::metric::Segment;
use graven_domain::{Position, Record};
use graven_values::{Name, RunId};

use crate::db::{Db, Result, int, made, number_at};
use crate::run::RunView;
use crate::study::StudyView;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE rungs (run TEXT, rung INTEGER, study TEXT, loss REAL, position INTEGER, PRIMARY KEY (run, rung))
        WITHOUT ROWID;
    CREATE INDEX rungs_by_study ON rungs (study, rung, loss);";

/// The first point at or past a rung counts. One that is not finite counts as the worst.
pub(crate) fn note(
    db: &Db,
    record: &Record,
    view: &StudyView,
    run: RunId,
    segments: &[Segment],
) -> Result<()> {
    let (Some(pruner), Some(objective)) = (view.tuning.settings.pruner, view.plan.objectives.first()) else {
        return Ok(());
    };
    let segments = segments.iter().filter(|segment| segment.key == objective.metric);
    let points = segments.flat_map(|segment| segment.steps.iter().zip(&segment.values));
    points.filter_map(|(step, value)| Some((pruner.rung(*step)?, value))).try_for_each(|(rung, value)| {
        let loss = value.finite().map_or(f64::INFINITY, |value| objective.direction.loss(value));
        let row = (run.to_string(), rung, &*view.name, loss, int(record.position.0));
        db.write("INSERT OR IGNORE INTO rungs VALUES (?, ?, ?, ?, ?)", row)
    })
}

pub(crate) fn forget(db: &Db, run: RunId) -> Result<()> {
    db.write("DELETE FROM rungs WHERE run = ?", [run.to_string()])
}

impl Db {
    /// Whether the trial is to be pruned at the highest rung that it reached with its reports after a position.
    pub fn prunes(&self, study: &Name, run: RunId, after: Position) -> Result<bool> {
        let view = made(self.study(study)?)?;
        let (Some(pruner), Some(objective)) = (view.tuning.settings.pruner, view.plan.objectives.first())
        else {
            return Ok(false);
        };
        let step = |run: &RunView| run.metrics.get(&objective.metric).map(|summary| summary.step);
        // A trial that has come as far as the best one did has no more training to be spared.
        let last = self.front(study)?.first().and_then(step);
        if last.is_some() && step(&made(self.run(run)?)?) == last {
            return Ok(false);
        }
        let sql = "
            SELECT count(*) FILTER (WHERE other.loss < own.loss), count(*) - 1
            FROM (SELECT * FROM rungs WHERE run = ? AND position > ? ORDER BY rung DESC LIMIT 1) AS own
            JOIN rungs AS other ON other.study = own.study AND other.rung = own.rung GROUP BY own.run";
        let counts = self
            .rows(sql, (run.to_string(), int(after.0)), |row| Ok((number_at(row, 0)?, number_at(row, 1)?)))?;
        Ok(counts.into_iter().any(|(better, others)| pruner.prunes(better, others)))
    }
}
