//! A trained model, which depends on nothing that trained it.

mod explain;
mod export;
mod file;
pub(crate) mod graph;
mod own;
mod prune;
pub(crate) mod tree;
pub(crate) mod walk;

use std::collections::BTreeMap;

use graven_table::Table;
use graven_values::Result;

use crate::features::Readers;
use crate::frame::gather;
use crate::problem::no_target;
use crate::target::{Target, usable_rows};
use crate::{Metric, Predictions, Task, parallel};
pub(crate) use explain::Member;
use graph::Graph;

/// Rows that pass through the graph together.
const BATCH: usize = 256;
/// Likewise where each batch is a call to a program.
const PROGRAM_BATCH: usize = 1 << 15;

#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) target: Target,
    readers: Readers,
    graph: Graph,
    members: Vec<Member>,
    /// No row of its table was held out from it.
    pub(crate) saw_every_row: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The rows that had a target.
    pub rows: usize,
    /// Every metric of the task, by name. One that these rows leave undefined is NaN.
    pub metrics: BTreeMap<String, f64>,
}

impl Model {
    pub(crate) fn new(
        target: &Target,
        readers: &Readers,
        graph: Graph,
        members: Vec<Member>,
        saw_every_row: bool,
    ) -> Self {
        let readers = if graph.is_constant() { Readers::default() } else { readers.clone() };
        Self { target: target.clone(), readers, graph, members, saw_every_row }
    }

    pub fn task(&self) -> Task {
        self.target.task()
    }

    pub fn target(&self) -> &str {
        &self.target.name
    }

    /// Whether it predicts the same for every row.
    pub fn is_constant(&self) -> bool {
        self.graph.is_constant()
    }

    /// The columns that a table must have.
    pub fn features(&self) -> Vec<&str> {
        self.readers.columns()
    }

    /// In the order of their probabilities; empty for a regression.
    pub fn classes(&self) -> &[String] {
        self.target.classes()
    }

    pub fn predict(&self, table: &Table, threads: usize) -> Result<Predictions> {
        self.predict_rows(table, &(0..table.rows() as u32).collect::<Vec<_>>(), threads)
    }

    /// Scores the rows that have a target. A class that the model does not know counts as a mistake.
    pub fn evaluate(&self, table: &Table, threads: usize) -> Result<Evaluation> {
        let truth = self.target.truth(table)?;
        let rows = usable_rows(&truth);
        if rows.is_empty() {
            return Err(no_target(table));
        }
        let (predictions, truth) = (self.predict_rows(table, &rows, threads)?, gather(&truth, &rows));
        let scored = |metric: &Metric| (metric.to_string(), metric.score(&predictions, &truth));
        Ok(Evaluation { rows: rows.len(), metrics: Metric::of(self.task()).iter().map(scored).collect() })
    }

    fn predict_rows(&self, table: &Table, rows: &[u32], threads: usize) -> Result<Predictions> {
        let features = self.readers.read(table, rows, threads)?;
        let size = if self.runs_commands() { PROGRAM_BATCH } else { BATCH };
        let margins = parallel::map(threads, rows.len().div_ceil(size), |batch| {
            let batch = batch * size..rows.len().min((batch + 1) * size);
            self.graph.run(features.as_ref().map(|all| all.slice(batch.clone())).as_ref(), batch.len())
        });
        Ok(self.target.predictions(&margins.into_iter().collect::<Result<Vec<_>>>()?.concat()))
    }
}
