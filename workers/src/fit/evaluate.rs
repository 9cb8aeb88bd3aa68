//! The evaluation step: scores on the rows that tuning never saw, for the gate to judge.

use graven_client::run::RunEnd;
use graven_domain::gate::CURRENT;
use graven_domain::metric::Segment;
use graven_domain::run::Outcome;
use graven_learners::Model;
use graven_values::{Error, Result};

use super::Fit;
use crate::execution::Driver;

impl Fit {
    pub(super) fn evaluate(&self, driver: &Driver, model: &Model) -> Result<RunEnd> {
        let mut segments = self.scores(model, "")?;
        let compared = self.request.require.iter().any(|condition| condition.current.is_some());
        if compared && let Some(current) = driver.client.execution(driver.id)?.current {
            // A refit has learned from the held-out rows, so the model it came from stands in for it.
            let unspoilt = current.derived_from.filter(|_| self.request.validation.is_none());
            let bytes = driver.client.read_file(&unspoilt.unwrap_or(current.files), Model::FILE)?;
            let scores = self.scores(&Model::decode(&bytes)?, CURRENT);
            let blame =
                |error: Error| Error { message: format!("cannot score {}: {error}", current.model), ..error };
            segments.extend(scores.map_err(blame)?);
        }
        Ok(RunEnd { segments, ..Outcome::Completed.into() })
    }

    fn scores(&self, model: &Model, prefix: &str) -> Result<Vec<Segment>> {
        let metrics = model.evaluate(self.problem.held_out(), self.request.options.threads)?.metrics;
        Ok(metrics.iter().map(|(key, value)| Segment::point(&format!("{prefix}{key}"), 0, *value)).collect())
    }
}
