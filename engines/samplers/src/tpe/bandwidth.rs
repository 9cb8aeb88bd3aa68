//! How far a kernel reaches along each axis.

use super::parzen::Kernel;
use crate::encoding::Encoding;

const SPREAD: f64 = 0.6;
const FLOOR: f64 = 0.1;
const FLOOR_POWER: f64 = 0.7;
const FLOOR_DIMS: f64 = 0.0;
const SPACING: f64 = 0.4;
const REST_WIDTH: f64 = 1.0;
const REST_OWN: f64 = 0.0;
const CHOICE_FLOOR: f64 = 1.0;
const CEILING: f64 = 0.3;

pub(super) fn choose(
    encoding: &Encoding,
    good: &[Kernel],
    rest: &[Kernel],
    ended: usize,
) -> (Vec<f64>, Vec<f64>) {
    let dims = encoding.axes().len() as f64;
    let floor = FLOOR * (20.0 / ended as f64).powf(FLOOR_POWER) * (dims / 6.0).powf(FLOOR_DIMS);
    encoding
        .axes()
        .iter()
        .enumerate()
        .map(|(index, axis)| {
            if axis.choices().is_some() {
                let share = CHOICE_FLOOR / (CHOICE_FLOOR + 1.0 + good.len() as f64);
                return (share, share);
            }
            let (mean, spread) = moments(good, index);
            let least = floor.max(SPACING * axis.spacing(mean));
            let width = (SPREAD * spread).min(CEILING).max(least);
            let own = (SPREAD * moments(rest, index).1).min(CEILING).max(least);
            (width, REST_WIDTH * width * (own / width).powf(REST_OWN))
        })
        .unzip()
}

/// The weighted mean and standard deviation, over the kernels for which the axis applies.
fn moments(kernels: &[Kernel], axis: usize) -> (f64, f64) {
    let values = kernels.iter().map(|kernel| (kernel.point.coordinates()[axis], kernel.weight));
    let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (value, weight) in values.filter(|(value, _)| !value.is_nan()) {
        (total, sum, squares) = (total + weight, sum + weight * value, squares + weight * value * value);
    }
    if total == 0.0 {
        return (0.5, 0.5);
    }
    let mean = sum / total;
    (mean, (squares / total - mean * mean).max(0.0).sqrt())
}
