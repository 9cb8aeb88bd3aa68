//! The score that a model is published with: that of its exported copy, on rows that it has not
//! learned from wherever such rows are known.

use std::collections::HashSet;

use graven_client::Client;
use graven_client::model::Model as Registered;
use graven_domain::metric::Metrics;
use graven_learners::{Model, Predictions};
use graven_models::{Predictor, score};
use graven_table::Table;
use graven_values::{Code, Error, Result};

use super::copy::broken;
use super::publish::Request;
use super::trial::{labelled_rows, spaced};
use crate::fit::training_table;

/// Fewer new rows than this say less than those that `fit` held out.
const ENOUGH_NEW_ROWS: usize = 30;
const MOST_ROWS: usize = 50_000;

pub struct Assessment {
    pub scores: Metrics,
    pub rows: usize,
    pub held_out: bool,
    pub classifies: bool,
}

pub struct Assessor<'a> {
    pub home: &'a Client,
    pub request: &'a Request,
    pub copy: &'a Predictor,
    pub needs: &'a [&'a str],
    pub target: &'a str,
}

impl Assessor<'_> {
    pub fn assess(&self, registered: Option<&Registered>) -> Result<Assessment> {
        let Request { data, validation, .. } = self.request;
        let fitted = registered.filter(|model| model.table.is_some() && model.trained_on.is_some());
        let learned = match fitted.map(|model| training_table(self.home, model)).transpose() {
            // Its version of the data may have been pruned.
            Err(error) if error.code == Code::NotFound => None,
            learned => learned?,
        };
        if let Some(validation) = validation {
            let rows = self.validation_rows(validation, learned.as_ref().unwrap_or(data))?;
            return self.score(self.copy, validation, &rows, true);
        }
        if let Some((model, learned)) = fitted.zip(learned.as_ref()) {
            let new = self.new_rows(data, &self.keys(learned)?)?;
            if new.len() >= ENOUGH_NEW_ROWS {
                return self.score(self.copy, data, &new, true);
            }
            if let Some(assessment) = self.on_rows_held_out(model, learned)? {
                return Ok(assessment);
            }
        }
        self.score(self.copy, data, &labelled_rows(data, self.target)?, false)
    }

    /// A refit has learned from these rows, so it is given no more credit than the model that was tested.
    fn on_rows_held_out(&self, model: &Registered, learned: &Table) -> Result<Option<Assessment>> {
        let files = model.derived_from.as_ref().unwrap_or(&model.files);
        let tested = Model::decode(&self.home.read_file(files, Model::FILE)?)?;
        let rows = tested.unseen_rows(learned)?;
        if rows.is_empty() {
            return Ok(None);
        }
        let tested = Predictor::from(tested.exported(&self.request.data)?.0);
        let (tested, copy) =
            (self.score(&tested, learned, &rows, true)?, self.score(self.copy, learned, &rows, true)?);
        Ok(Some(if copy.scores["error"].0 > tested.scores["error"].0 { copy } else { tested }))
    }

    fn validation_rows(&self, validation: &Table, learned: &Table) -> Result<Vec<u32>> {
        let (seen, own) = (self.keys(learned)?, self.keys(validation)?);
        // Where a table has few kinds of rows, new observations repeat old ones by chance.
        let by_chance = HashSet::<&u64>::from_iter(&seen).len() * 2 <= seen.len() && own != seen;
        let rows = self.new_rows(validation, if by_chance { &[] } else { &seen })?;
        if rows.is_empty() {
            let name = validation.name();
            return Err(Error::invalid(format!(
                "{name} has no labelled row that the model has not learned from"
            ))
            .hint("give --validation other rows, or leave it out"));
        }
        Ok(rows)
    }

    fn new_rows(&self, table: &Table, seen: &[u64]) -> Result<Vec<u32>> {
        let (keys, seen) = (self.keys(table)?, HashSet::<&u64>::from_iter(seen));
        let mut rows = labelled_rows(table, self.target)?;
        rows.retain(|row| !seen.contains(&keys[*row as usize]));
        Ok(rows)
    }

    fn keys(&self, table: &Table) -> Result<Vec<u64>> {
        Ok(table.select(&[self.needs, &[self.target]].concat())?.row_hashes())
    }

    fn score(&self, model: &Predictor, table: &Table, rows: &[u32], held_out: bool) -> Result<Assessment> {
        if rows.is_empty() {
            return Err(Error::invalid(format!("column {:?} of {} is empty", self.target, table.name()))
                .hint("a model is scored on labelled rows before it is published"));
        }
        let table = table.take(&spaced(rows, MOST_ROWS));
        let predictions = model.predict(&table, self.request.threads).map_err(broken("it cannot predict"))?;
        Ok(Assessment {
            scores: score(&predictions, &table, self.target)?,
            rows: table.rows(),
            held_out,
            classifies: matches!(predictions, Predictions::Classes { .. }),
        })
    }
}
