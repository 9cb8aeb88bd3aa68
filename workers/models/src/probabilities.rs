//! A row of probabilities, from a model that we did not make.

/// How far from 1 rounding may take a row's sum.
const ROUNDING: f64 = 0.02;

pub fn is_distribution(row: &[f64]) -> bool {
    // Sums of `f32` leave a probability of 0 a little below it.
    row.iter().all(|share| *share >= -1e-5) && (row.iter().sum::<f64>() - 1.0).abs() <= ROUNDING
}

/// The row of a model that gives only a label.
pub fn certain(label: Option<usize>, classes: usize) -> impl Iterator<Item = f64> {
    (0..classes).map(move |class| f64::from(Some(class) == label))
}
