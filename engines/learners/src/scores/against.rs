//! Scores by which models of any kind compare on the same rows.

use graven_table::{Categories, Column, Table};
use graven_values::{Error, Result};

use super::classes::Classes;
use super::classified::macro_mean;
use crate::frame::gather;
use crate::metric::mean;
use crate::predictions::likeliest;
use crate::problem::no_target;
use crate::tally::Tally;
use crate::target::is_unbounded;
use crate::{Metric, Predictions};

type Named = Vec<(&'static str, f64)>;

/// `error` is the Brier score or the RMSE, and `skill` is the share of the best constant's squared
/// loss that the model saves. Rows without a label are left out.
pub fn score_against(predictions: &Predictions, table: &Table, target: &str) -> Result<Named> {
    if predictions.rows() != table.rows() {
        let (made, rows) = (predictions.rows(), table.rows());
        return Err(Error::invalid(format!(
            "{made} predictions do not fit the {rows} rows of {}",
            table.name()
        )));
    }
    let labels = table.column(target)?;
    let scores = match predictions {
        Predictions::Values(values) => of_values(values, &labels.numbers()?),
        Predictions::Classes { classes, probabilities } => of_classes(classes, probabilities, labels),
    };
    scores.ok_or_else(|| no_target(table))
}

fn of_values(values: &[f64], truth: &[f64]) -> Option<Named> {
    let rows: Vec<u32> = (0..truth.len() as u32).filter(|row| truth[*row as usize].is_finite()).collect();
    let (predictions, truth) = (Predictions::Values(gather(values, &rows)), gather(truth, &rows));
    let first = *truth.first()?;
    let [rmse, mae, r2] = [Metric::Rmse, Metric::Mae, Metric::R2].map(|of| of.score(&predictions, &truth));
    let skill = if truth.iter().all(|value| *value == first) { skill_on_constant(rmse) } else { r2 };
    Some(vec![("error", rmse), ("skill", skill), ("rmse", rmse), ("mae", mae), ("r2", skill)])
}

fn of_classes(names: &[String], probabilities: &[f64], labels: &Column) -> Option<Named> {
    let mut classes = Classes::default();
    let numbers: Vec<usize> = names.iter().map(|name| classes.number(name)).collect();
    let (known, others) = (labels.codes_among(names), classes.of_rows(labels));
    let label = |row: usize| match known[row] {
        Categories::GAP => None,
        Categories::UNSEEN => others[row].filter(|_| !is_unbounded(labels.text(row).trim())),
        code => Some(numbers[code as usize]),
    };
    let rows = probabilities.chunks_exact(names.len()).enumerate();
    let rows: Vec<(usize, &[f64])> = rows.filter_map(|(at, row)| Some((label(at)?, row))).collect();
    rows.first()?;
    let brier = mean(rows.iter().map(|(label, row)| {
        let right: f64 = row.iter().zip(&numbers).filter(|(_, class)| *class == label).map(|(p, _)| p).sum();
        (1.0 - 2.0 * right + row.iter().map(|p| p * p).sum::<f64>()).max(0.0)
    }));
    let pairs = rows.iter().map(|(label, row)| (*label, numbers[likeliest(row)]));
    let tallies = Tally::count(classes.names.len(), pairs);
    let constant = 1.0 - tallies.iter().map(|tally| (tally.actual / rows.len() as f64).powi(2)).sum::<f64>();
    Some(vec![
        ("error", brier),
        ("skill", if constant > 0.0 { 1.0 - brier / constant } else { skill_on_constant(brier) }),
        ("accuracy", Metric::Accuracy.score_tallies(&tallies, 0..0)),
        ("precision", macro_mean(&tallies, Tally::precision)),
        ("recall", macro_mean(&tallies, Tally::recall)),
    ])
}

/// Rows that all have one label cannot show that a model beats a constant. As scikit-learn's R² does,
/// this gives 1 to a perfect model and 0 to any other.
fn skill_on_constant(error: f64) -> f64 {
    f64::from(error == 0.0)
}
