//! Turns predictions back into margins, to learn from.

use super::join::aligned;
use crate::Predictions;
use crate::frame::Frame;
use crate::metric::{mean, spread};
use crate::target::Link;

/// Keeps the logarithm of a probability finite.
const LEAST_PROBABILITY: f64 = 1e-4;
/// Far enough inside `f32` that squares are finite.
const LARGEST: f64 = 1e15;

/// The link that suits a member's own output.
pub fn link(output: &Predictions) -> Link {
    match output {
        Predictions::Values(values) => {
            let (center, scale) = spread(values);
            Link::Linear { center, scale: if scale > 1e-9 * center.abs() { scale } else { 1.0 } }
        }
        Predictions::Classes { classes, .. } => match classes.as_slice() {
            [first, second] => Link::Logistic([first.clone(), second.clone()]),
            _ => Link::Softmax(classes.clone()),
        },
    }
}

pub fn width(link: &Link) -> usize {
    if let Link::Softmax(classes) = link { classes.len() } else { 1 }
}

pub fn margins(link: &Link, predictions: &Predictions) -> Frame {
    let logs = |classes| -> Vec<f64> {
        aligned(predictions, classes).iter().map(|share| (share + LEAST_PROBABILITY).ln()).collect()
    };
    let values: Vec<f64> = match link {
        Link::Linear { center, scale } => {
            aligned(predictions, &[]).iter().map(|value| (value - center) / scale).collect()
        }
        Link::Logistic(classes) => logs(classes).chunks_exact(2).map(|pair| pair[1] - pair[0]).collect(),
        Link::Softmax(classes) => {
            let mut logs = logs(classes);
            for row in logs.chunks_exact_mut(classes.len()) {
                let center = mean(row.iter().copied());
                row.iter_mut().for_each(|log| *log -= center);
            }
            logs
        }
    };
    let values = values.iter().map(|value| value.clamp(-LARGEST, LARGEST) as f32).collect();
    Frame { width: width(link), values }
}

/// Needs one frame, and the same rows in all.
pub fn side_by_side(frames: &[Frame]) -> Frame {
    let mut values = Vec::with_capacity(frames.iter().map(|frame| frame.values.len()).sum());
    for row in 0..frames[0].len() {
        frames.iter().for_each(|frame| values.extend(&frame.values[row * frame.width..][..frame.width]));
    }
    Frame { width: frames.iter().map(|frame| frame.width).sum(), values }
}
