//! Puts one member's output in the user's terms: another unit, or other classes.

use serde::{Deserialize, Serialize};

use super::Evidence;
use super::join::{aligned, places, rows_of};
use super::weights::shares;
use crate::Predictions;
use crate::frame::gather;
use crate::metric::{mean, spread};

/// The belief that a class means what its name says, in rows.
const ROWS_FOR_NAME: f64 = 3.0;
/// The belief that it may mean any class, in rows.
const ROWS_FOR_ANY: f64 = 0.1;
const ROUNDS: usize = 30;

/// A linear map: row `i` of the matrix is what the member's output `i` adds to ours.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Translation {
    matrix: Vec<f64>,
    shift: f64,
}

impl Translation {
    /// `known` are the classes that the output is aligned to.
    pub fn fit(evidence: &Evidence, output: &Predictions, known: &[String], rows: &[u32]) -> Self {
        let (given, truth) = (aligned(&rows_of(output, rows), known), gather(&evidence.truth, rows));
        if known.is_empty() {
            return line(&given, &truth);
        }
        let matrix = meanings(&given, &truth, &places(known, &evidence.classes), evidence.classes.len());
        Self { matrix, shift: 0.0 }
    }

    pub fn maps(&self, known: &[String], classes: &[String]) -> bool {
        known.is_empty() == classes.is_empty() && self.matrix.len() == (known.len() * classes.len()).max(1)
    }

    pub fn apply(&self, output: &Predictions, known: &[String], classes: &[String]) -> Predictions {
        let given = aligned(output, known);
        if classes.is_empty() {
            return Predictions::Values(given.iter().map(|x| self.matrix[0] * x + self.shift).collect());
        }
        let mut probabilities = vec![0.0; output.rows() * classes.len()];
        for (ours, theirs) in probabilities.chunks_mut(classes.len()).zip(given.chunks(known.len())) {
            for (meaning, share) in self.matrix.chunks(classes.len()).zip(theirs) {
                ours.iter_mut().zip(meaning).for_each(|(ours, meaning)| *ours += share * meaning);
            }
        }
        Predictions::Classes { classes: classes.to_vec(), probabilities }
    }
}

/// Least squares, with the slope and the shift each drawn back to no change by as much as they may
/// be noise (the positive-part estimator of James and Stein).
fn line(given: &[f64], truth: &[f64]) -> Translation {
    let rows = given.len() as f64;
    let errors: Vec<f64> = truth.iter().zip(given).map(|(truth, given)| truth - given).collect();
    let ((center, deviation), (bias, scatter)) = (spread(given), spread(&errors));
    let covariance = mean(given.iter().zip(&errors).map(|(x, error)| (x - center) * (error - bias)));
    let tilt = if deviation > 1e-9 * center.abs() { covariance / deviation.powi(2) } else { 0.0 };
    let left = |tilt: f64| (scatter.powi(2) - tilt * (2.0 * covariance - tilt * deviation.powi(2))).max(0.0);
    // Student's t has no variance on fewer than five rows, which thus need far plainer evidence.
    let freedom = (rows - 4.0).max(0.1);
    let shrunk = |value: f64, noise: f64| value * (1.0 - noise / freedom / value.powi(2)).max(0.0);
    let tilt = if rows > 2.0 { shrunk(tilt, left(tilt) / deviation.powi(2)) } else { 0.0 };
    Translation { matrix: vec![1.0 + tilt], shift: shrunk(bias, left(tilt)) - tilt * center }
}

/// The chance of each of our classes given each of theirs, by expectation maximisation, as Dawid
/// and Skene (1979) estimate an observer's errors.
fn meanings(given: &[f64], truth: &[f64], namesakes: &[Option<usize>], classes: usize) -> Vec<f64> {
    let mut prior = vec![ROWS_FOR_ANY / classes as f64; namesakes.len() * classes];
    for (theirs, ours) in namesakes.iter().enumerate() {
        if let Some(ours) = ours {
            prior[theirs * classes + ours] += ROWS_FOR_NAME;
        }
    }
    let mut matrix = vec![1.0; prior.len()];
    for _ in 0..ROUNDS {
        let mut counts = prior.clone();
        for (row, class) in given.chunks_exact(namesakes.len()).zip(truth) {
            let cells = || row.iter().zip((*class as usize..).step_by(classes));
            let total: f64 = cells().map(|(share, at)| share * matrix[at]).sum();
            cells().for_each(|(share, at)| counts[at] += share * matrix[at] / total.max(f64::MIN_POSITIVE));
        }
        matrix = counts.chunks_exact(classes).flat_map(shares).collect();
    }
    matrix
}
