//! The record of predictions on files.

use graven_domain::prediction::{Job, PredictedTable};
use graven_values::Result;
use serde_json::json;

use crate::Client;

impl Client {
    /// `model` is NAME@VERSION.
    pub fn record_prediction(&self, model: &str, tables: &[PredictedTable], job: Option<&Job>) -> Result<()> {
        let job = job.map(|job| json!({"data": job.data.to_string(), "into": job.into.to_string()}));
        let arguments = [
            ("model", "String!", json!(model)),
            ("tables", "[PredictedTableInput!]!", json!(tables)),
            ("job", "BatchJobInput", json!(job)),
        ];
        self.tell("recordPrediction", arguments)
    }
}
