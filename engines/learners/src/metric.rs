//! Scores of predictions against the truth.

use std::ops::Range;

use graven_values::Direction;
use serde::{Deserialize, Serialize};

use crate::predictions::likeliest;
use crate::tally::Tally;
use crate::{Predictions, Task};

/// Keeps the log loss of a confident mistake finite.
const LEAST_PROBABILITY: f64 = 1e-15;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    LogLoss,
    Accuracy,
    BalancedAccuracy,
    Auc,
    F1,
    Rmse,
    Mae,
    R2,
}

impl Metric {
    pub fn direction(self) -> Direction {
        match self {
            Self::LogLoss | Self::Rmse | Self::Mae => Direction::Minimize,
            Self::Accuracy | Self::BalancedAccuracy | Self::Auc | Self::F1 | Self::R2 => Direction::Maximize,
        }
    }

    /// The metrics that suit a task, its default first.
    pub fn of(task: Task) -> &'static [Self] {
        match task {
            Task::Regression => &[Self::Rmse, Self::Mae, Self::R2],
            Task::Binary | Task::Multiclass => {
                &[Self::LogLoss, Self::Accuracy, Self::BalancedAccuracy, Self::Auc, Self::F1]
            }
        }
    }

    /// `truth` holds values or class numbers. NaN where the metric is undefined, as AUC is on one class.
    pub(crate) fn score(self, predictions: &Predictions, truth: &[f64]) -> f64 {
        match predictions {
            Predictions::Values(values) => self.score_values(values, truth),
            Predictions::Classes { classes, probabilities } => {
                self.score_classes(&Classified { classes: classes.len(), probabilities, truth })
            }
        }
    }

    fn score_values(self, values: &[f64], truth: &[f64]) -> f64 {
        let errors = || values.iter().zip(truth).map(|(value, truth)| value - truth);
        let squared = || mean(errors().map(|error| error * error));
        match self {
            Self::Rmse => squared().sqrt(),
            Self::Mae => mean(errors().map(f64::abs)),
            Self::R2 => match spread(truth) {
                (_, 0.0) => f64::NAN,
                (_, deviation) => 1.0 - squared() / (deviation * deviation),
            },
            _ => f64::NAN,
        }
    }

    fn score_classes(self, seen: &Classified) -> f64 {
        // With two classes, F1 and AUC speak of the second one: `1`, `yes`, `true`.
        let judged = usize::from(seen.classes == 2)..seen.classes;
        match self {
            Self::LogLoss => mean(
                seen.rows().map(|(row, class)| -row.get(class).unwrap_or(&0.0).max(LEAST_PROBABILITY).ln()),
            ),
            Self::Auc => mean(judged.map(|class| seen.auc(class)).filter(defined)),
            _ => self.score_tallies(&seen.tallies(), judged),
        }
    }

    /// For the metrics that need no probabilities. F1 is the mean over the `judged` classes.
    pub(crate) fn score_tallies(self, tallies: &[Tally], judged: Range<usize>) -> f64 {
        let sum = |part: fn(&Tally) -> f64| tallies.iter().map(part).sum::<f64>();
        match self {
            Self::Accuracy => sum(|tally| tally.right) / sum(|tally| tally.actual),
            Self::BalancedAccuracy => mean(tallies.iter().map(Tally::recall).filter(defined)),
            Self::F1 => mean(tallies[judged].iter().map(Tally::f1).filter(defined)),
            _ => f64::NAN,
        }
    }
}

struct Classified<'a> {
    classes: usize,
    probabilities: &'a [f64],
    /// A class that the model does not know has the number `classes`.
    truth: &'a [f64],
}

impl Classified<'_> {
    fn rows(&self) -> impl Iterator<Item = (&[f64], usize)> {
        self.probabilities.chunks_exact(self.classes).zip(self.truth.iter().map(|class| *class as usize))
    }

    fn tallies(&self) -> Vec<Tally> {
        Tally::count(self.classes + 1, self.rows().map(|(row, class)| (class, likeliest(row))))
    }

    /// The share of pairs, one row of the class and one not, that are in order. A tie counts half.
    fn auc(&self, class: usize) -> f64 {
        let mut ranked: Vec<_> = self.rows().map(|(row, actual)| (row[class], actual == class)).collect();
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut ordered, mut positives, mut negatives) = (0.0, 0.0, 0.0);
        for tie in ranked.chunk_by(|a, b| a.0 == b.0) {
            let inside = tie.iter().filter(|(_, positive)| *positive).count() as f64;
            let outside = tie.len() as f64 - inside;
            ordered += inside * (negatives + outside / 2.0);
            positives += inside;
            negatives += outside;
        }
        ordered / (positives * negatives)
    }
}

fn defined(score: &f64) -> bool {
    !score.is_nan()
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The mean and the standard deviation.
pub(crate) fn spread(values: &[f64]) -> (f64, f64) {
    let center = mean(values.iter().copied());
    (center, mean(values.iter().map(|value| (value - center).powi(2))).sqrt())
}
