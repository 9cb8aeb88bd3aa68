//! The scores of predicted classes.

use graven_table::Column;
use graven_values::{Error, Result};

use super::classes::Classes;
use super::{Confusion, Scores};
use crate::metric::mean;
use crate::tally::Tally;
use crate::{Metric, Predictions};

/// With more, there are no figures for each class and no matrix.
const MAX_DETAILED_CLASSES: usize = 100;
/// How far above 1 rounding may take the sum of a row's probabilities.
const ROUNDING: f64 = 0.05;
const NO_PREDICTION: &str = "(none)";

type Share = fn(&Tally) -> f64;

/// Every row has a label.
pub(super) fn score(
    labels: &Column,
    predictions: &Column,
    probabilities: &[(&str, &Column)],
) -> Result<Scores> {
    let mut classes = Classes::default();
    let labels = classes.of_rows(labels);
    let probabilities: Vec<_> =
        probabilities.iter().map(|(class, column)| (classes.number(class), *column)).collect();
    let expected = classes.names.len();
    let predictions = classes.of_rows(predictions);
    // The number after the last class stands for no prediction.
    let count = classes.names.len();
    let number = |class: Option<usize>| class.unwrap_or(count);
    let rows: Vec<_> = labels.into_iter().map(number).zip(predictions.into_iter().map(number)).collect();
    let tallies = Tally::count(count + 1, rows.iter().copied());

    // A stray prediction does not make two classes three.
    let order = classes.in_order(if expected == 2 { 2 } else { count });
    let judged = if let [_, second] = order[..] { second..second + 1 } else { 0..count };
    let mut metrics: Vec<_> = [Metric::Accuracy, Metric::BalancedAccuracy, Metric::F1]
        .map(|metric| (metric.to_string(), metric.score_tallies(&tallies, judged.clone())))
        .into();
    if !probabilities.is_empty() {
        metrics.extend(of_probabilities(&probabilities, &order, &classes, &rows)?);
    }
    metrics.extend(of_classes(&classes, &tallies));
    Ok(Scores { metrics, confusion: (count <= MAX_DETAILED_CLASSES).then(|| confusion(&classes, &rows)) })
}

/// Over the classes that some row has or is given. A share of no rows is 0, so that a class that
/// is never predicted lowers the mean precision.
pub(super) fn macro_mean(tallies: &[Tally], share: Share) -> f64 {
    mean(tallies.iter().filter(|tally| tally.occurs()).map(|tally| share(tally).max(0.0)))
}

fn of_classes(classes: &Classes, tallies: &[Tally]) -> Vec<(String, f64)> {
    let mut seen = classes.in_order(classes.names.len());
    seen.retain(|class| tallies[*class].occurs());
    let shares: [(&str, Share); 3] =
        [("precision", Tally::precision), ("recall", Tally::recall), ("f1", Tally::f1)];
    let of = |share: Share, class: usize| share(&tallies[class]).max(0.0);
    let mut metrics: Vec<_> = shares
        .map(|(name, share)| (format!("macro_{name}"), macro_mean(&tallies[..classes.names.len()], share)))
        .into();
    if classes.names.len() <= MAX_DETAILED_CLASSES {
        let names = classes.metric_names();
        for (name, share) in &shares[..2] {
            metrics.extend(seen.iter().map(|&class| (format!("{name}.{}", names[class]), of(*share, class))));
        }
    }
    metrics
}

/// Both metrics are NaN unless every row holds probabilities.
fn of_probabilities(
    columns: &[(usize, &Column)],
    order: &[usize],
    classes: &Classes,
    rows: &[(usize, usize)],
) -> Result<[(String, f64); 2]> {
    let mut known: Vec<(usize, Vec<f64>)> = Vec::new();
    for (class, column) in columns {
        if known.iter().any(|(earlier, _)| earlier == class) {
            let cause = format!("the class {:?} has two columns of probabilities", classes.names[*class]);
            return Err(Error::invalid(cause).hint(format!("leave out {:?}", column.name())));
        }
        known.push((*class, column.numbers()?.into_owned()));
    }
    // Of two classes, the probability of one says all.
    if let ([(given, values)], [first, second]) = (&known[..], order) {
        known.push((first + second - given, values.iter().map(|value| 1.0 - value).collect()));
    }
    known.sort_by_cached_key(|(class, _)| order.iter().position(|other| other == class));
    let place = |label| known.iter().position(|(class, _)| *class == label).unwrap_or(known.len());
    let truth: Vec<_> = rows.iter().map(|(label, _)| place(*label) as f64).collect();
    let probabilities: Vec<_> =
        (0..rows.len()).flat_map(|row| known.iter().map(move |(_, values)| values[row])).collect();
    let sound = probabilities
        .chunks_exact(known.len())
        .all(|row| row.iter().all(|value| *value >= 0.0) && row.iter().sum::<f64>() <= 1.0 + ROUNDING);
    let classes = known.iter().map(|(class, _)| classes.names[*class].clone()).collect();
    let predictions = Predictions::Classes { classes, probabilities };
    let score = |metric: Metric| if sound { metric.score(&predictions, &truth) } else { f64::NAN };
    Ok([Metric::LogLoss, Metric::Auc].map(|metric| (metric.to_string(), score(metric))))
}

fn confusion(classes: &Classes, rows: &[(usize, usize)]) -> Confusion {
    let none = classes.names.len();
    let mut counts = vec![vec![0; none + 1]; none + 1];
    rows.iter().for_each(|&(label, predicted)| counts[label][predicted] += 1);
    let mut order = classes.in_order(none);
    order.extend(counts.iter().any(|row| row[none] > 0).then_some(none));
    let name = |class: &usize| classes.names.get(*class).map_or(NO_PREDICTION, String::as_str).to_owned();
    Confusion {
        classes: order.iter().map(name).collect(),
        counts: order
            .iter()
            .map(|&label| order.iter().map(|&class| counts[label][class]).collect())
            .collect(),
    }
}
