//! Ridge, logistic and median regression, each with an L2 penalty.

use super::layers::{Layer, Layers};
use crate::adapt::minimise::descend;
use crate::loss::Loss;
use crate::prepare::Labelled;

pub const ROUNDS: usize = 200;
const TOLERANCE: f64 = 3e-6;

/// `l2` pulls each weight towards zero as that many rows would.
pub fn train(rows: &Labelled, loss: Loss, l2: f64, mut go_on: impl FnMut() -> bool) -> Layers {
    let Labelled { features, labels } = rows;
    let (outputs, count) = (loss.outputs(), features.width * loss.outputs());
    let layer = |at: &[f64]| {
        let mut weights: Vec<f32> = at.iter().map(|value| *value as f32).collect();
        Layer { biases: weights.split_off(count), weights }
    };
    let cost = |at: &[f64]| {
        let mut slopes = layer(at).forward(features);
        let mut cost = loss.slopes(&mut slopes, labels);
        let Layer { weights, biases } = Layer::gradient(features, &slopes);
        let mut gradient: Vec<f64> = weights.into_iter().chain(biases).map(f64::from).collect();
        for (slope, weight) in gradient.iter_mut().zip(&at[..count]) {
            *slope += l2 * weight;
            cost += 0.5 * l2 * weight * weight;
        }
        (cost, gradient)
    };
    let mut squares = vec![0.0; features.width];
    for row in features.rows() {
        squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += f64::from(value * value));
    }
    let curvature = loss.curvature(labels);
    let of_inputs = squares.into_iter().chain([labels.len() as f64]);
    let curvatures: Vec<f64> = of_inputs.flat_map(|sum| vec![curvature * sum + l2; outputs]).collect();
    let start = [vec![0.0; count], loss.constant(labels).into_iter().map(f64::from).collect()].concat();
    let steps = (0..ROUNDS).take_while(|_| go_on());
    Layers(vec![layer(&descend(start, &curvatures, TOLERANCE, steps, cost))])
}
