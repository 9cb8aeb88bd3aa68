//! The evaluation step: scores on the rows that tuning never saw, for the gate to judge.

use graven_client::Client;
use graven_client::model::Model as Registered;
use graven_client::run::RunEnd;
use graven_domain::gate::CURRENT;
use graven_domain::metric::Segment;
use graven_domain::run::Outcome;
use graven_learners::{Metric, Model};
use graven_table::Table;
use graven_values::{Error, Result};

use super::Fit;
use crate::execution::Driver;

/// The model in use may have learned from one held-out row in this many, which hardly moves its score.
const ROWS_PER_SEEN_ROW: usize = 100;
const WITHOUT_CURRENT: &str = "or require a fixed bound this time";

impl Fit {
    pub(super) fn evaluate(&self, model: &Model, current: Vec<Segment>) -> Result<RunEnd> {
        let mut segments = self.scores(model, "")?;
        segments.extend(current);
        Ok(RunEnd { segments, ..Outcome::Completed.into() })
    }

    /// The scores of the model in use, if the gate asks for them. They come before any training, so
    /// that no budget is spent on a comparison that cannot be made, or not fairly.
    pub(super) fn score_current(&self, driver: &Driver) -> Result<Vec<Segment>> {
        let compared = graven_domain::gate::compares(&self.request.require);
        if compared && let Some(current) = driver.client.execution(driver.id)?.current {
            return self.fair_scores(&driver.client, &current).map_err(|error| Error {
                message: format!("cannot compare with {}: {}", current.model, error.message),
                ..error
            });
        }
        Ok(Vec::new())
    }

    fn fair_scores(&self, client: &Client, current: &Registered) -> Result<Vec<Segment>> {
        // A refit has learned from the held-out rows, so the model it came from stands in for it.
        let unspoilt = current.derived_from.as_ref().filter(|_| self.request.validation.is_none());
        let model = Model::decode(&client.read_file(unspoilt.unwrap_or(&current.files), Model::FILE)?)?;
        if Metric::of(model.task()) != self.problem.metrics() {
            return Err(Error::invalid(format!("its task is {}, not {}", model.task(), self.problem.task()))
                .hint(format!("pass --task {}, {WITHOUT_CURRENT}", model.task())));
        }
        let scores = self.scores(&model, CURRENT)?;
        let seen = self.problem.held_out_rows_seen_by(&model, &training_table(client, current)?)?;
        let rows = self.problem.held_out_rows();
        if seen * ROWS_PER_SEEN_ROW > rows {
            return Err(Error::invalid(format!(
                "it learned from {seen} of the {rows} rows that both would be scored on"
            ))
            .hint(format!("give --validation rows that neither model learns from, {WITHOUT_CURRENT}")));
        }
        Ok(scores)
    }

    fn scores(&self, model: &Model, prefix: &str) -> Result<Vec<Segment>> {
        let metrics = model.evaluate(self.problem.held_out(), self.request.options.threads)?.metrics;
        Ok(metrics.iter().map(|(key, value)| Segment::point(&format!("{prefix}{key}"), 0, *value)).collect())
    }
}

pub fn training_table(client: &Client, model: &Registered) -> Result<Table> {
    let unknown = || {
        Error::invalid("the table that it learned from is not known").hint("require a fixed bound this time")
    };
    let stored = &model.trained_on.as_ref().ok_or_else(unknown)?.tree;
    client.reading(stored, |reader, tree| {
        let name = tree.files().next().ok_or_else(unknown)?.0.to_string_lossy();
        Table::parse(&reader.read(&tree, &name)?, &name)
    })
}
