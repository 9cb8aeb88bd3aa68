//! What training minimises. Learners work on margins: log odds, or values of unit spread.

use crate::frame::Frame;
use crate::metric::{mean, spread};
use crate::{Metric, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Squared,
    Absolute,
    Logistic,
    Softmax { classes: usize },
}

impl Loss {
    /// Log loss stands in for every metric of classes, being smooth and far less noisy.
    pub fn new(task: Task, metric: Metric, classes: usize) -> Self {
        match task {
            Task::Binary => Self::Logistic,
            Task::Multiclass => Self::Softmax { classes },
            Task::Regression if metric == Metric::Mae => Self::Absolute,
            Task::Regression => Self::Squared,
        }
    }

    /// Margins in a row.
    pub fn outputs(self) -> usize {
        if let Self::Softmax { classes } = self { classes } else { 1 }
    }

    pub fn classifies(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax { .. })
    }

    pub fn of_row(self, margins: &[f32], label: f32) -> f64 {
        f64::from(match self {
            Self::Squared => (margins[0] - label).powi(2),
            Self::Absolute => (margins[0] - label).abs(),
            Self::Logistic => {
                let against = margins[0] * (1.0 - 2.0 * label);
                against.max(0.0) + (1.0 + (-against.abs()).exp()).ln()
            }
            Self::Softmax { .. } => {
                let top = margins.iter().copied().fold(f32::MIN, f32::max);
                let sum: f32 = margins.iter().map(|margin| (margin - top).exp()).sum();
                top - margins[label as usize] + sum.ln()
            }
        })
    }

    pub fn of_rows(self, margins: &Frame, labels: &[f32]) -> impl Iterator<Item = f64> {
        margins.rows().zip(labels).map(move |(row, label)| self.of_row(row, *label))
    }

    pub fn mean(self, margins: &Frame, labels: &[f32]) -> f64 {
        mean(self.of_rows(margins, labels))
    }

    /// Replaces each margin by the loss's slope there, and returns the sum of the losses. Squared
    /// error is halved, and the kink of absolute error is rounded off.
    pub fn slopes(self, margins: &mut Frame, labels: &[f32]) -> f64 {
        const KINK: f32 = 0.02;
        // Smaller powers would only breed subnormal numbers, which are slow.
        const LEAST_POWER: f32 = -20.0;
        let of_row = |(row, &label): (&mut [f32], &f32)| {
            let (first, loss) = match self {
                Self::Squared => (row[0] - label, 0.5 * (row[0] - label).powi(2)),
                Self::Absolute => {
                    let distance = ((row[0] - label).powi(2) + KINK * KINK).sqrt();
                    ((row[0] - label) / distance, distance)
                }
                Self::Logistic => {
                    let sign = 1.0 - 2.0 * label;
                    let (against, power) = (row[0] * sign, (-row[0].abs()).max(LEAST_POWER).exp());
                    let wrong = if against > 0.0 { 1.0 } else { power } / (1.0 + power);
                    (sign * wrong, against.max(0.0) + (1.0 + power).ln())
                }
                Self::Softmax { .. } => {
                    let (top, right) = (row.iter().copied().fold(f32::MIN, f32::max), row[label as usize]);
                    row.iter_mut().for_each(|margin| *margin = (*margin - top).max(LEAST_POWER).exp());
                    let sum: f32 = row.iter().sum();
                    row.iter_mut().for_each(|power| *power /= sum);
                    row[label as usize] -= 1.0;
                    (row[0], top - right + sum.ln())
                }
            };
            row[0] = first;
            f64::from(loss)
        };
        margins.values.chunks_exact_mut(margins.width).zip(labels).map(of_row).sum()
    }

    /// The margins of the best model that looks at no column. Half a row more of each class keeps
    /// them finite.
    pub fn constant(self, labels: &[f32]) -> Vec<f32> {
        let log_counts = |classes| {
            let mut counts = vec![0.5_f64; classes];
            labels.iter().for_each(|label| counts[*label as usize] += 1.0);
            counts.iter().map(|count| (count / labels.len() as f64).ln() as f32).collect::<Vec<_>>()
        };
        match self {
            Self::Squared => vec![mean(labels.iter().map(|label| f64::from(*label))) as f32],
            Self::Absolute => {
                vec![*labels.to_vec().select_nth_unstable_by(labels.len() / 2, f32::total_cmp).1]
            }
            Self::Logistic => {
                let logs = log_counts(2);
                vec![logs[1] - logs[0]]
            }
            Self::Softmax { classes } => log_counts(classes),
        }
    }

    /// A typical row's second derivative at the start, so that settings can be stated in rows.
    pub fn curvature(self, labels: &[f32]) -> f64 {
        match self {
            Self::Squared | Self::Absolute => 1.0,
            Self::Logistic => {
                let labels: Vec<f64> = labels.iter().map(|label| f64::from(*label)).collect();
                spread(&labels).1.powi(2).max(1e-4)
            }
            Self::Softmax { classes } => 1.0 / classes as f64,
        }
    }
}
