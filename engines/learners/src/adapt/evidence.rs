//! A user's labels, beside what each member predicts for the same rows.

use graven_table::{Column, Kind, Table};
use graven_values::{Error, Result};

use super::folds::{Fold, folds, sample};
use super::join::{classes_of, places, union};
use crate::frame::gather;
use crate::metric::spread;
use crate::problem::no_target;
use crate::target::{Link, Target, is_unbounded, usable_rows};
use crate::{Predictions, parallel};

/// One confident mistake must not decide the weights.
const LEAST_PROBABILITY: f64 = 1e-4;
/// More numbers than this, which no member has as classes, are quantities.
const MAX_NEW_NUMBERED_CLASSES: usize = 20;
/// Methods are compared on no more rows than this.
const MAX_COMPARED_ROWS: usize = 25_000;

pub struct Evidence<'a> {
    pub(super) table: &'a Table,
    pub(super) outputs: &'a [Predictions],
    pub(super) name: String,
    /// What a correction chooses among; empty for a regression.
    pub(super) classes: Vec<String>,
    /// Each row's value or class number, NaN where it has none.
    pub(super) truth: Vec<f64>,
    rows: Vec<u32>,
}

impl<'a> Evidence<'a> {
    pub fn new(table: &'a Table, target: &str, outputs: &'a [Predictions]) -> Result<Self> {
        if outputs.is_empty() || outputs.iter().any(|output| output.rows() != table.rows()) {
            return Err(Error::invalid(format!("each row of {} needs a prediction", table.name())));
        }
        let column = table.column(target)?;
        let classes = classes(column, outputs);
        let link = match classes.is_empty() {
            true => Link::Linear { center: 0.0, scale: 1.0 },
            false => Link::Softmax(classes.clone()),
        };
        let target = Target { name: column.name().to_owned(), link };
        let truth = target.truth(table)?;
        let mut rows = usable_rows(&truth);
        rows.retain(|row| classes.is_empty() || truth[*row as usize] < classes.len() as f64);
        if rows.is_empty() {
            return Err(no_target(table));
        }
        Ok(Self { table, outputs, name: target.name, classes, truth, rows })
    }

    /// The rows that have a label.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Refuses members that give classes where the labels are quantities, or the reverse.
    pub fn check_kinds(&self) -> Result<()> {
        if self.outputs.iter().all(|output| classes_of(output).is_empty() == self.classes.is_empty()) {
            return Ok(());
        }
        let (labels, member) =
            if self.classes.is_empty() { ("quantities", "classifier") } else { ("classes", "regressor") };
        Err(Error::invalid(format!("{:?} holds {labels}, but one of the models is a {member}", self.name))
            .hint("reuse models of the labels' kind, or use the method augment"))
    }

    /// Runs `work` on each fold of a cross-validation, with its share of the threads. Needs two labels.
    pub fn cross_validate<T: Send>(
        &self,
        seed: u64,
        threads: usize,
        work: impl Fn(&Fold, usize) -> Result<T> + Sync,
    ) -> Result<Vec<(Fold, T)>> {
        let rows = sample(&self.rows, MAX_COMPARED_ROWS, seed);
        let folds = folds(&rows, |row| self.truth[row as usize], seed);
        let results =
            parallel::map(threads, folds.len(), |at| work(&folds[at], (threads / folds.len()).max(1)));
        folds.into_iter().zip(results).map(|(fold, result)| Ok((fold, result?))).collect()
    }

    /// The squared error or the Brier score of each prediction, where they are for these rows.
    pub fn losses(&self, predictions: &Predictions, rows: &[u32]) -> Vec<f64> {
        let fits = self.fits(predictions, rows).into_iter();
        let Predictions::Classes { classes, probabilities } = predictions else {
            return fits.map(|error| error * error).collect();
        };
        let squares = probabilities.chunks_exact(classes.len()).map(|row| row.iter().map(|p| p * p).sum());
        squares.zip(fits).map(|(squares, right): (f64, _)| 1.0 - 2.0 * right + squares).collect()
    }

    /// Each row's error, or the probability given to its class. A mixture's is the mixture of these.
    pub(super) fn fits(&self, predictions: &Predictions, rows: &[u32]) -> Vec<f64> {
        let truth = gather(&self.truth, rows);
        match predictions {
            Predictions::Values(values) => values.iter().zip(truth).map(|(value, y)| value - y).collect(),
            Predictions::Classes { classes, probabilities } => {
                let places = places(&self.classes, classes);
                let rows = probabilities.chunks_exact(classes.len()).zip(truth);
                rows.map(|(row, class)| places[class as usize].map_or(0.0, |place| row[place])).collect()
            }
        }
    }

    pub(super) fn loss(&self, fit: f64) -> f64 {
        if self.classes.is_empty() { fit * fit } else { -(fit + LEAST_PROBABILITY).ln() }
    }

    pub(super) fn target(&self, rows: &[u32]) -> Result<Target> {
        let link = match self.classes.as_slice() {
            [] => {
                let (center, scale) = spread(&gather(&self.truth, rows));
                Link::Linear { center, scale: if scale.is_normal() { scale } else { 1.0 } }
            }
            [only] => {
                return Err(Error::invalid(format!("{:?} is always {only:?}", self.name))
                    .hint("add rows with other labels"));
            }
            [first, second] => Link::Logistic([first.clone(), second.clone()]),
            classes => Link::Softmax(classes.to_vec()),
        };
        Ok(Target { name: self.name.clone(), link })
    }
}

/// The labels' classes, and the others of each member that shares one of them: a few labels do not
/// show every class. None if the labels are quantities.
fn classes(column: &Column, outputs: &[Predictions]) -> Vec<String> {
    let theirs = union(outputs.iter().map(classes_of));
    let numeric = column.kind() == Kind::Number;
    if numeric && theirs.is_empty() {
        return Vec::new();
    }
    let mut levels = column.categories().into_owned().levels;
    levels.retain(|level| !(numeric && is_unbounded(level)));
    let new = levels.iter().zip(places(&levels, &theirs)).filter(|(_, place)| place.is_none());
    let new: Vec<f64> = new.filter_map(|(level, _)| level.parse().ok()).collect();
    if numeric && (new.len() > MAX_NEW_NUMBERED_CLASSES || new.iter().any(|value| value.fract() != 0.0)) {
        return Vec::new();
    }
    let shares = |classes: &&[String]| places(classes, &levels).iter().any(Option::is_some);
    union([levels.as_slice()].into_iter().chain(outputs.iter().map(classes_of).filter(shares)))
}
