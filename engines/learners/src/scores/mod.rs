//! Scores a table of predictions beside labels, whatever program wrote it.

mod against;
mod classes;
mod classified;

use graven_table::{Categories, Column, Kind, Table};
use graven_values::{Error, Result};

use crate::target::usable_rows;
use crate::{Metric, Predictions, Task};
pub use against::score_against;

/// The first of these that the table has is taken.
const PREDICTION: &[&str] = &["prediction", "predictions", "pred", "predicted", "y_pred"];
const LABEL: &[&str] = &["label", "labels", "y_true", "target", "actual", "truth", "y"];
const PROBABILITY: &str = "proba_";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// NaN where a metric is undefined. No name comes twice.
    pub metrics: Vec<(String, f64)>,
    pub confusion: Option<Confusion>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    /// If some row has no prediction, the last is `(none)`.
    pub classes: Vec<String>,
    /// A row for each label, and in it a count for each prediction.
    pub counts: Vec<Vec<u64>>,
}

/// A row with no prediction counts against the model. A row with no label is left out, and counted.
pub fn score_predictions(table: &Table) -> Result<Scores> {
    let labelled = labelled_rows(column(table, LABEL)?)?;
    column(table, PREDICTION)?;
    if labelled.is_empty() {
        return Err(Error::invalid(format!("{} has no row with a label", table.name()))
            .hint("write a row for each example, with its prediction and its true label"));
    }
    let unlabelled = table.rows() - labelled.len();
    let table = table.take(&labelled);
    let (labels, predictions) = (column(&table, LABEL)?, column(&table, PREDICTION)?);
    let probabilities = probability_columns(&table);
    let may_be_classes = |column: &Column| column.kind() != Kind::Number || is_whole(column);
    let classifies = labels.kind() != Kind::Number
        || !probabilities.is_empty()
        || may_be_classes(labels) && may_be_classes(predictions);
    let mut scores =
        if classifies { classified::score(labels, predictions, &probabilities)? } else { Scores::default() };
    if !classifies || [labels, predictions].iter().all(|column| column.kind() == Kind::Number) {
        let (truth, values) = (labels.numbers()?, Predictions::Values(predictions.numbers()?.into_owned()));
        let score = |metric: &Metric| (metric.to_string(), metric.score(&values, &truth));
        scores.metrics.extend(Metric::of(Task::Regression).iter().map(score));
    }
    scores.metrics.push(("unlabelled_rows".to_owned(), unlabelled as f64));
    Ok(scores)
}

fn column<'t>(table: &'t Table, names: &[&str]) -> Result<&'t Column> {
    names.iter().find_map(|name| table.column(name).ok()).ok_or_else(|| {
        Error::invalid(format!("{} has no column {:?}", table.name(), names[0])).hint(format!(
            "its header needs \"prediction\" and \"label\"; for this one, any of {} will also do",
            names[1..].join(", ")
        ))
    })
}

/// Each with the class that it is named after.
fn probability_columns(table: &Table) -> Vec<(&str, &Column)> {
    let named = table.columns().iter().filter_map(|column| {
        let (start, class) = column.name().split_at_checked(PROBABILITY.len())?;
        start.eq_ignore_ascii_case(PROBABILITY).then_some((class, column))
    });
    named.collect()
}

fn labelled_rows(labels: &Column) -> Result<Vec<u32>> {
    if labels.kind() == Kind::Number {
        return Ok(usable_rows(&labels.numbers()?));
    }
    let categories = labels.categories();
    Ok((0..)
        .zip(&categories.codes)
        .filter(|(_, code)| **code != Categories::GAP)
        .map(|(row, _)| row)
        .collect())
}

fn is_whole(column: &Column) -> bool {
    column.numbers().is_ok_and(|values| values.iter().all(|value| !value.is_finite() || value.fract() == 0.0))
}
