//! The record of one use of a model on files: which bytes went in, and which came out.

use std::fmt;

use graven_values::{Error, Hash, Name, RequestId, Result};
use serde::{Deserialize, Serialize};

/// Keeps an event well under the log's limit.
pub const MAX_TABLES: usize = 10_000;

/// The hashes are of whole files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PredictedTable {
    pub input: Hash,
    pub output: Hash,
    pub rows: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataCommit {
    pub dataset: Name,
    pub commit: Hash,
}

/// The dataset version that a batch job read, and the one that it made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub data: DataCommit,
    pub into: DataCommit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predicted {
    pub model: Name,
    pub version: u32,
    pub tables: Vec<PredictedTable>,
    pub job: Option<Job>,
}

/// Each has a stream of its own, so recording one takes no longer after many.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Prediction {
    recorded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum PredictionEvent {
    PredictionMade { prediction: Box<Predicted> },
}

crate::aggregate!(Prediction, stream: "prediction" / RequestId, command: Predicted, event: PredictionEvent);

impl Prediction {
    fn decide(&self, prediction: Predicted) -> Result<Vec<PredictionEvent>> {
        if self.recorded {
            return Err(Error::conflict("this prediction is recorded already"));
        }
        check_tables(prediction.tables.len())?;
        Ok(vec![PredictionEvent::PredictionMade { prediction: Box::new(prediction) }])
    }

    fn evolve(&mut self, _: PredictionEvent) {
        self.recorded = true;
    }
}

pub fn check_tables(count: usize) -> Result<()> {
    if (1..=MAX_TABLES).contains(&count) {
        return Ok(());
    }
    Err(Error::invalid(format!("a prediction takes from 1 to {MAX_TABLES} tables, not {count}"))
        .hint("choose a file or a folder of them with --path"))
}

impl Predicted {
    pub fn rows(&self) -> u64 {
        self.tables.iter().fold(0, |rows, table| table.rows.saturating_add(rows))
    }
}

impl fmt::Display for DataCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.dataset, self.commit)
    }
}
