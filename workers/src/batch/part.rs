//! The output for some of a file's rows.

use graven_learners::Predictions;
use graven_values::Result;
use serde::{Deserialize, Serialize};

use super::Batch;

#[derive(Serialize, Deserialize)]
pub struct Part {
    /// Each column's name and cells.
    pub kept: Vec<(String, Vec<String>)>,
    #[serde(with = "Stored")]
    pub predictions: Predictions,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Predictions")]
enum Stored {
    Values(Vec<f64>),
    Classes { classes: Vec<String>, probabilities: Vec<f64> },
}

impl Part {
    pub fn new(table: &graven_table::Table, batch: &Batch) -> Result<Self> {
        let copy = |name: &String| {
            let column = table.column(name)?;
            Ok((column.name().to_owned(), (0..table.rows()).map(|row| column.text(row).to_owned()).collect()))
        };
        let kept = batch.keep.iter().map(copy).collect::<Result<_>>()?;
        Ok(Self { kept, predictions: batch.predictor.predict(table, batch.threads)? })
    }

    /// Empty for a regression.
    pub fn classes(&self) -> &[String] {
        match &self.predictions {
            Predictions::Values(_) => &[],
            Predictions::Classes { classes, .. } => classes,
        }
    }

    pub fn header(&self) -> Vec<String> {
        let kept = self.kept.iter().map(|(name, _)| name.clone());
        let shares = self.classes().iter().map(|class| format!("proba_{class}"));
        kept.chain(["prediction".to_owned()]).chain(shares).collect()
    }

    /// A row's first cells.
    pub fn texts(&self, row: usize) -> impl Iterator<Item = &str> {
        self.kept.iter().map(move |(_, cells)| cells[row].as_str()).chain(self.predictions.label(row))
    }

    /// Its other cells.
    pub fn numbers(&self, row: usize) -> &[f64] {
        match &self.predictions {
            Predictions::Values(values) => &values[row..=row],
            Predictions::Classes { classes, probabilities } => {
                &probabilities[row * classes.len()..][..classes.len()]
            }
        }
    }
}
