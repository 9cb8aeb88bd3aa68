//! How far a kernel reaches along each axis. The good trials and the rest share these widths, so that
//! the ratio of their densities weighs neighbours alike. The constants were fitted on test functions.

use super::parzen::Kernel;
use crate::encoding::Encoding;

/// A width is this part of the good trials' spread, so the axes that matter are searched most finely.
const SPREAD: f64 = 0.8;
/// On a discrete axis it is at least this part of a step, so that neighbouring values stay in reach.
const SPACING: f64 = 0.4;

/// For a numeric axis, a standard deviation; for unordered choices, the chance of a uniform draw.
pub(super) fn widths(encoding: &Encoding, good: &[Kernel], ended: usize) -> Vec<f64> {
    // Good trials bunch up long before the optimum is found, above all in many dimensions.
    let floor = (0.28 * (encoding.axes().len() as f64).powf(0.4) / (ended as f64).powf(0.7)).min(0.2);
    let widths = encoding.axes().iter().enumerate().map(|(index, axis)| {
        if axis.choices().is_some() {
            return 6.0 / (7 + good.len()) as f64;
        }
        let (mean, spread) = moments(good, index).unwrap_or((0.5, 0.3));
        (SPREAD * spread).max(SPACING * axis.spacing(mean)).max(floor)
    });
    widths.collect()
}

/// The weighted mean and standard deviation, over the kernels to which the axis applies.
fn moments(kernels: &[Kernel], axis: usize) -> Option<(f64, f64)> {
    let values = kernels.iter().map(|kernel| (kernel.point.coordinates()[axis], kernel.weight));
    let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (value, weight) in values.filter(|(value, _)| !value.is_nan()) {
        (total, sum, squares) = (total + weight, sum + weight * value, squares + weight * value * value);
    }
    let mean = (total > 0.0).then(|| sum / total)?;
    Some((mean, (squares / total - mean * mean).max(0.0).sqrt()))
}
