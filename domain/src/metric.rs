//! Metric points, packed by key.

use std::collections::BTreeMap;

use graven_values::{Direction, Error, Real, Result};
use serde::{Deserialize, Serialize};

const MAX_KEY_BYTES: usize = 250;

/// The last value of each metric.
pub type Metrics = BTreeMap<String, Real>;

/// Consecutive points of one metric, in the order in which they were reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub key: String,
    pub steps: Vec<i64>,
    pub values: Vec<Real>,
}

impl Segment {
    pub fn point(key: &str, step: i64, value: f64) -> Self {
        Self { key: key.to_owned(), steps: vec![step], values: vec![Real(value)] }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_key(&self.key)?;
        if self.values.is_empty() || self.values.len() != self.steps.len() {
            return Err(Error::invalid(format!(
                "metric {:?} needs at least one value, and a step for each",
                self.key
            )));
        }
        Ok(())
    }
}

/// A metric that a study is to make small or large.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub metric: String,
    pub direction: Direction,
}

pub fn check_key(key: &str) -> Result<()> {
    if (1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Ok(());
    }
    Err(Error::invalid(format!("a metric's name must have 1 to {MAX_KEY_BYTES} bytes")))
}
