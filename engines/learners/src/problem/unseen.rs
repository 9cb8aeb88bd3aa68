//! Keeps a model from being scored on rows that it has learned from.

use graven_table::Table;
use graven_values::{Error, Result};

use super::copies::{Copies, Identity, among};
use super::{Problem, held_out};
use crate::Model;
use crate::target::usable_rows;

/// A validation table is refused unless more than one of its rows in this many is new.
const ROWS_PER_NEW_ROW: usize = 10;

/// Those of `rows` that are not copied from the training table.
pub fn validation_rows(
    validation: &Table,
    rows: Vec<u32>,
    training: &Copies,
    identity: Identity,
    notes: &mut Vec<String>,
) -> Result<Vec<u32>> {
    let keys = identity.keys(validation, &rows)?;
    let known = among(&keys, &training.keys);
    let new: Vec<u32> = rows.iter().zip(known).filter(|(_, known)| !known).map(|(row, _)| *row).collect();
    let found = rows.len() - new.len();
    if found == 0 {
        return Ok(rows);
    }
    let shared =
        format!("the training table has {found} of the {} rows of {}", rows.len(), validation.name());
    if training.explain(found, rows.len()) && !training.are(&keys) {
        notes.push(format!("{shared}; they were scored, since its rows repeat that often by chance"));
        return Ok(rows);
    }
    if new.len() * ROWS_PER_NEW_ROW <= rows.len() {
        return Err(Error::invalid(format!("{shared}, so a score on them would be too good"))
            .hint("give --validation other rows, or drop it to have rows held out"));
    }
    notes.push(format!("{shared}; they were left out of the score"));
    Ok(new)
}

impl Model {
    /// The rows of the table that it was fitted on that were held out from it. There are none for a
    /// model that was refitted on every row or tested on another table, and none are known for a
    /// constant, which does not keep the columns that chose them.
    pub fn unseen_rows(&self, fitted_on: &Table) -> Result<Vec<u32>> {
        Ok(self.sides(fitted_on)?.1)
    }

    /// The rows that it learned from, and those held out.
    fn sides(&self, fitted_on: &Table) -> Result<(Vec<u32>, Vec<u32>)> {
        let truth = self.target.truth(fitted_on)?;
        let usable = usable_rows(&truth);
        if self.saw_every_row || self.is_constant() || usable.len() < 2 {
            return Ok((usable, Vec::new()));
        }
        let identity = Identity { target: self.target(), features: &self.features() };
        let copies = Copies::new(fitted_on, &usable, identity)?;
        Ok(held_out::split(&copies, &usable, &truth, self.classes().len()))
    }
}

impl Problem {
    /// How many of the held-out rows another model has learned from, given the table that it was
    /// fitted on. Rows that meet by chance do not count.
    pub fn held_out_rows_seen_by(&self, model: &Model, fitted_on: &Table) -> Result<usize> {
        if model.is_constant() {
            return Ok(0);
        }
        let (theirs, truth) = (model.features(), model.target.truth(fitted_on)?);
        let (usable, target) = (usable_rows(&truth), model.target());
        let (learned, spared) = model.sides(fitted_on)?;
        let tested: Vec<u32> = (0..self.held_out.rows() as u32).collect();
        let seen = |features: &[&str]| -> Result<usize> {
            let identity = Identity { target, features };
            let keys = identity.keys(&self.held_out, &tested)?;
            let known = among(&keys, &identity.keys(fitted_on, &learned)?);
            let found: Vec<_> =
                keys.into_iter().zip(known).filter_map(|(key, known)| known.then_some(key)).collect();
            if Copies::new(fitted_on, &usable, identity)?.explain(found.len(), tested.len()) {
                return Ok(0);
            }
            // A copy that was held out from it too was not learned from.
            Ok(among(&found, &identity.keys(fitted_on, &spared)?)
                .into_iter()
                .filter(|spared| !spared)
                .count())
        };
        // Rows that are alike by chance in its few features may be told apart by ours.
        let mut both = theirs.clone();
        let ours = self.readers.columns();
        both.extend(ours.into_iter().filter(|name| !theirs.contains(name) && fitted_on.column(name).is_ok()));
        let by_theirs = seen(&theirs)?;
        Ok(if both == theirs { by_theirs } else { by_theirs.max(seen(&both)?) })
    }
}
