//! Settles what kind of target a column is.

use graven_table::{Column, Kind, Table};
use graven_values::{Error, Result};

use super::{Options, no_target};
use crate::metric::spread;
use crate::target::{Link, Target, is_unbounded};
use crate::{Metric, Task};

const MAX_CLASSES: usize = 1_000;
/// Whole numbers with more values than this are quantities.
const MAX_NUMBERED_CLASSES: usize = 20;
/// Whole numbers that repeat less than this on average are quantities.
const MIN_ROWS_PER_NUMBERED_CLASS: usize = 5;

pub fn target(table: &Table, options: &Options, notes: &mut Vec<String>) -> Result<Target> {
    let column = table.column(&options.target)?;
    let asked = match (options.task, options.metric) {
        (Some(task), _) => Some(task != Task::Regression),
        (None, metric) => metric.map(|metric| Metric::of(Task::Binary).contains(&metric)),
    };
    let classifies = match asked {
        Some(classifies) => classifies,
        None => looks_like_classes(column, notes)?,
    };
    let link =
        if classifies { class_link(table, column, options.task)? } else { linear_link(table, column)? };
    Ok(Target { name: column.name().to_owned(), link })
}

pub fn metric(target: &Target, asked: Option<Metric>) -> Result<Metric> {
    let suited = Metric::of(target.task());
    match asked {
        Some(metric) if !suited.contains(&metric) => {
            let names: Vec<_> = suited.iter().map(Metric::to_string).collect();
            Err(Error::invalid(format!("the metric {metric} does not suit a {} task", target.task()))
                .hint(format!("choose from {}", names.join(", "))))
        }
        _ => Ok(asked.unwrap_or(suited[0])),
    }
}

/// The classes of a column of numbers, if `fit` would take its numbers as classes.
pub fn numbered_classes(column: &Column) -> Result<Option<Vec<String>>> {
    let numbered = column.kind() == Kind::Number && looks_like_classes(column, &mut Vec::new())?;
    Ok(numbered.then(|| classes(column)))
}

fn looks_like_classes(column: &Column, notes: &mut Vec<String>) -> Result<bool> {
    if column.kind() != Kind::Number {
        return Ok(true);
    }
    let (mut distinct, mut rows) = (Vec::new(), 0);
    for &value in column.numbers()?.iter().filter(|value| value.is_finite()) {
        rows += 1;
        if !distinct.contains(&value) {
            distinct.push(value);
        }
        if value.fract() != 0.0 || distinct.len() > MAX_NUMBERED_CLASSES {
            return Ok(false);
        }
    }
    let several = distinct.len() > 2;
    let repeats = rows >= MIN_ROWS_PER_NUMBERED_CLASS * distinct.len();
    if several && repeats {
        notes.push(format!(
            "the {} whole numbers of {:?} were taken as classes; --task regression takes them as quantities",
            distinct.len(),
            column.name()
        ));
    }
    Ok(!several || repeats)
}

fn linear_link(table: &Table, column: &Column) -> Result<Link> {
    let values: Vec<f64> = column.numbers()?.iter().copied().filter(|value| value.is_finite()).collect();
    let first = values.first().ok_or_else(|| no_target(table))?;
    if values.iter().all(|value| value == first) {
        return Err(one_value(column, &first.to_string()));
    }
    let (center, scale) = spread(&values);
    if !scale.is_normal() {
        return Err(Error::invalid(format!("the values of {:?} are too large or too small", column.name()))
            .hint("rescale them to lie between 1e-150 and 1e150"));
    }
    Ok(Link::Linear { center, scale })
}

fn class_link(table: &Table, column: &Column, task: Option<Task>) -> Result<Link> {
    let (name, classes) = (column.name(), classes(column));
    let count = classes.len();
    if count > MAX_CLASSES || (count > MAX_NUMBERED_CLASSES && 2 * count > table.rows()) {
        let hint = match column.numbers() {
            Ok(_) => "pass --task regression to predict it as a quantity".to_owned(),
            Err(error) => format!("if it is a quantity, mend it: {error}"),
        };
        let message = format!(
            "the target {name:?} has {count} different values in {} rows, too many to be classes",
            table.rows()
        );
        return Err(Error::invalid(message).hint(hint));
    }
    match (classes.as_slice(), task) {
        ([], _) => Err(no_target(table)),
        ([only], _) => Err(one_value(column, only)),
        ([first, second], None | Some(Task::Binary)) => Ok(Link::Logistic([first.clone(), second.clone()])),
        (_, Some(Task::Binary)) => {
            Err(Error::invalid(format!("a binary task needs 2 classes, but {name:?} has {count}"))
                .hint("pass --task multiclass"))
        }
        _ => Ok(Link::Softmax(classes)),
    }
}

/// Numbers are in order of value, texts in order of their bytes.
fn classes(column: &Column) -> Vec<String> {
    let numeric = column.kind() == Kind::Number;
    let categories = column.categories();
    let levels = categories.levels.iter().filter(|level| !(numeric && is_unbounded(level)));
    let mut classes: Vec<String> = levels.cloned().collect();
    let value = |class: &str| class.parse().ok().filter(|_| numeric).unwrap_or(0.0_f64);
    classes.sort_by(|a, b| value(a).total_cmp(&value(b)).then_with(|| a.cmp(b)));
    classes
}

fn one_value(column: &Column, value: &str) -> Error {
    Error::invalid(format!(
        "the target {:?} is always {value:?}, so there is nothing to learn",
        column.name()
    ))
    .hint("add rows with other values, or name another column")
}
