//! A checked request to learn: the target, the columns to learn from, and the rows set aside.

pub(crate) mod columns;
mod copies;
mod held_out;
mod task;
mod unseen;

use graven_table::Table;
use graven_values::{Error, Result, Space};

use crate::features::Readers;
use crate::frame::{Frame, gather};
use crate::loss::Loss;
use crate::operators::Operator;
use crate::operators::menu::Menu;
use crate::target::{Target, usable_rows};
use crate::{Metric, Task};
use copies::{Copies, Identity};
pub use task::numbered_classes;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub target: String,
    pub task: Option<Task>,
    pub metric: Option<Metric>,
    /// Empty means every column but the target.
    pub features: Vec<String>,
    pub ignore: Vec<String>,
    pub seed: u64,
    /// Zero counts as one.
    pub threads: usize,
    /// How many folds train at once, at most; by default one for each thread.
    pub concurrency: Option<usize>,
    /// The operators that may be used. Empty means all.
    pub operators: Vec<String>,
    /// The one pipeline to tune, written out.
    pub pipeline: Option<String>,
    /// The user's own operators that `operators` or `pipeline` name.
    pub own: Vec<Operator>,
}

pub struct Problem {
    pub(crate) target: Target,
    pub(crate) loss: Loss,
    pub(crate) readers: Readers,
    /// The features of the usable rows, those for tuning first; `None` if no column is of use.
    pub(crate) features: Option<Frame>,
    /// In the order of `features`.
    pub(crate) truth: Vec<f64>,
    /// For each row for tuning, the first that it is a copy of, or itself.
    pub(crate) originals: Vec<u32>,
    pub(crate) seed: u64,
    pub(crate) threads: usize,
    pub(crate) concurrency: usize,
    pub(crate) menu: Menu,
    training_rows: usize,
    metric: Metric,
    held_out: Table,
    notes: Vec<String>,
}

impl Problem {
    /// Refuses all bad input, so that a search fails only through a fault of its own.
    pub fn new(table: &Table, validation: Option<&Table>, options: &Options) -> Result<Self> {
        let threads = options.threads.max(1);
        let mut notes = Vec::new();
        let target = task::target(table, options, &mut notes)?;
        let metric = task::metric(&target, options.metric)?;
        let truth = target.truth(table)?;
        let usable = rows_with_target(table, &truth, &mut notes)?;
        let readers = columns::readers(table, &usable, options, &mut notes)?;
        let identity = Identity { target: &target.name, features: &readers.columns() };
        let copies = Copies::new(table, &usable, identity)?;
        let (training, aside, held_out, readers) = if let Some(validation) = validation {
            let rows = rows_with_target(validation, &target.truth(validation)?, &mut notes)?;
            readers.read(validation, &rows, threads)?;
            let rows = unseen::validation_rows(validation, rows, &copies, identity, &mut notes)?;
            (usable.clone(), Vec::new(), validation.take(&rows), readers)
        } else {
            notes.extend(held_out::note(&copies));
            let (training, aside) = held_out::split(&copies, &usable, &truth, target.classes().len());
            let (held_out, readers) =
                (table.take(&aside), columns::narrow(readers, table, &training, threads)?);
            (training, aside, held_out, readers)
        };
        let rows = [training.as_slice(), &aside].concat();
        Ok(Self {
            loss: Loss::new(target.task(), metric, target.classes().len()),
            features: readers.read(table, &rows, threads)?,
            truth: gather(&truth, &rows),
            originals: held_out::originals(&copies, &usable, &training),
            seed: options.seed,
            concurrency: options.concurrency.unwrap_or(threads).clamp(1, threads),
            menu: Menu::new(options, &readers, training.len())?,
            training_rows: training.len(),
            target,
            readers,
            threads,
            metric,
            held_out,
            notes,
        })
    }

    pub fn task(&self) -> Task {
        self.target.task()
    }

    /// The metric that trials are ranked by.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The metrics that an evaluation reports.
    pub fn metrics(&self) -> &'static [Metric] {
        Metric::of(self.task())
    }

    pub fn target(&self) -> &str {
        &self.target.name
    }

    /// What was left out or guessed, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn space(&self) -> Space {
        self.menu.space.clone()
    }

    /// The rows that tuning never sees. Each has a target.
    pub fn held_out(&self) -> &Table {
        &self.held_out
    }

    /// The rows that tuning learns from.
    pub fn training_rows(&self) -> usize {
        self.training_rows
    }

    pub fn held_out_rows(&self) -> usize {
        self.held_out.rows()
    }

    pub(crate) fn labels(&self, rows: &[u32]) -> Vec<f32> {
        rows.iter().map(|&row| self.target.label(self.truth[row as usize])).collect()
    }

    /// The margins of the best constant model of the first rows.
    pub(crate) fn constant(&self, rows: usize) -> Vec<f32> {
        self.loss
            .constant(&self.truth[..rows].iter().map(|truth| self.target.label(*truth)).collect::<Vec<_>>())
    }

    /// Whether the held-out rows came from the table itself, so that a refit may learn from them.
    pub(crate) fn can_refit(&self) -> bool {
        self.truth.len() > self.training_rows
    }
}

fn rows_with_target(table: &Table, truth: &[f64], notes: &mut Vec<String>) -> Result<Vec<u32>> {
    let usable = usable_rows(truth);
    if usable.is_empty() {
        return Err(no_target(table));
    }
    match truth.len() - usable.len() {
        0 => {}
        1 => notes.push(format!("1 row has no usable target and was left out of {}", table.name())),
        rows => {
            notes.push(format!("{rows} rows have no usable target and were left out of {}", table.name()))
        }
    }
    Ok(usable)
}

pub(crate) fn no_target(table: &Table) -> Error {
    Error::invalid(format!("no row of {} has a usable target", table.name()))
        .hint("fill in the target column, or name another")
}
