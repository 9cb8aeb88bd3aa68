//! A multilayer perceptron, trained by AdamW (Loshchilov and Hutter, 2019). What is kept is a moving
//! average of its weights (Polyak and Juditsky, 1992), so it may stop after any round.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::layers::{Layer, Layers, rectify};
use super::{Job, Rows, Size};
use crate::frame::{Frame, gather};
use crate::loss::Loss;
use crate::prepare::Labelled;

const STEPS_PER_ROUND: usize = 32;
const ROUNDS: std::ops::RangeInclusive<usize> = 10..=200;
/// The weights of all rounds are kept until the best is known.
const MAX_KEPT_WEIGHTS: usize = 4_000_000;
const MOMENTUM: f32 = 0.9;
const SQUARES_MOMENTUM: f32 = 0.99;
/// Keeps a moving average out of the subnormal numbers, which are slow.
const TINY: f32 = 1e-20;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub width: usize,
    /// Hidden ones.
    pub layers: usize,
    pub learning_rate: f32,
    pub decay: f32,
}

fn batch(rows: usize) -> usize {
    (rows / STEPS_PER_ROUND).clamp(32, 256).min(rows)
}

impl Shape {
    fn widths(self, inputs: usize, outputs: usize) -> Vec<usize> {
        [vec![inputs], vec![self.width; self.layers], vec![outputs]].concat()
    }

    fn weights(self, size: Size) -> usize {
        self.widths(size.width, size.outputs).windows(2).map(|pair| pair[0] * pair[1]).sum()
    }

    pub(super) fn most_rounds(self, size: Size) -> usize {
        (MAX_KEPT_WEIGHTS / self.weights(size)).clamp(*ROUNDS.start(), *ROUNDS.end())
    }

    /// To train for as long as is usual, and to predict a row.
    pub(super) fn nanoseconds(self, size: Size) -> (f64, f64) {
        const USUAL_ROUNDS: f64 = 25.0;
        let weights = self.weights(size) as f64;
        let row = 0.06 * weights + (2 * self.width * self.layers + 10 * size.outputs) as f64;
        let step = 3.0 * row * batch(size.rows) as f64 + 2.0 * weights;
        (USUAL_ROUNDS * STEPS_PER_ROUND as f64 * step, row)
    }

    /// The network after each round; without validation rows, after the last alone.
    pub(super) fn train(
        self,
        rows: &Labelled,
        job: &Job,
        mut go_on: impl FnMut(Option<f64>) -> bool,
    ) -> Vec<Layers> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(job.seed);
        let mut adam = Adam::new(self, self.start(rows, job.loss, &mut random));
        let (mut order, mut stages) = (Vec::new(), Vec::new());
        let (count, validation) = (rows.labels.len(), job.validation.and_then(Rows::plain));
        for _ in 0..job.rounds.max(1) {
            for _ in 0..STEPS_PER_ROUND {
                if order.len() < batch(count) {
                    order = (0..count as u32).collect();
                    order.shuffle(&mut random);
                }
                let taken = order.split_off(order.len() - batch(count));
                let labels = gather(&rows.labels, &taken);
                adam.step(&gradients(&adam.layers, rows.features.take(&taken), &labels, job.loss));
            }
            let stage = Layers(adam.average.clone());
            let loss = validation.map(|rows| job.loss.mean(&stage.apply(&rows.features), &rows.labels));
            if validation.is_none() {
                stages.clear();
            }
            stages.push(stage);
            if !go_on(loss) {
                break;
            }
        }
        stages
    }

    /// The last layer starts as the constant model.
    fn start(self, rows: &Labelled, loss: Loss, random: &mut Xoshiro256PlusPlus) -> Vec<Layer> {
        let widths = self.widths(rows.features.width, loss.outputs());
        let mut layers: Vec<_> = widths.windows(2).map(|pair| Layer::zeros(pair[0], pair[1])).collect();
        for (layer, inputs) in layers[..self.layers].iter_mut().zip(widths) {
            let bound = (2.0 / inputs as f32).sqrt();
            layer.weights.fill_with(|| random.random_range(-bound..bound));
            layer.biases.fill_with(|| random.random_range(-0.5..0.5));
        }
        layers[self.layers].biases = loss.constant(&rows.labels);
        layers
    }
}

/// By backpropagation, the first layer's first.
fn gradients(layers: &[Layer], features: Frame, labels: &[f32], loss: Loss) -> Vec<Layer> {
    let (mut inputs, mut gates) = (vec![features], Vec::new());
    let mut slopes = layers[0].forward(&inputs[0]);
    for layer in &layers[1..] {
        let mut gate = slopes.values.clone();
        slopes.values.iter_mut().zip(&mut gate).for_each(|(sum, gate)| (*sum, *gate) = rectify(*sum));
        gates.push(gate);
        let next = layer.forward(&slopes);
        inputs.push(std::mem::replace(&mut slopes, next));
    }
    loss.slopes(&mut slopes, labels);
    let mut gradients = Vec::new();
    for (layer, input) in layers.iter().zip(&inputs).rev() {
        gradients.insert(0, Layer::gradient(input, &slopes));
        if let Some(gate) = gates.pop() {
            slopes = layer.backward(&slopes);
            slopes.values.iter_mut().zip(gate).for_each(|(slope, gate)| *slope *= gate);
        }
    }
    gradients
}

struct Adam {
    shape: Shape,
    layers: Vec<Layer>,
    average: Vec<Layer>,
    /// The moving averages of the gradient and of its square.
    moments: [Vec<Layer>; 2],
    steps: i32,
}

fn parts(layers: &mut [Layer]) -> impl Iterator<Item = &mut Vec<f32>> {
    layers.iter_mut().flat_map(|layer| [&mut layer.weights, &mut layer.biases])
}

impl Adam {
    fn new(shape: Shape, layers: Vec<Layer>) -> Self {
        let mut zeros = layers.clone();
        parts(&mut zeros).for_each(|part| part.fill(0.0));
        Self { shape, average: layers.clone(), layers, moments: [zeros.clone(), zeros], steps: 0 }
    }

    fn step(&mut self, gradients: &[Layer]) {
        self.steps += 1;
        let unbiased = (1.0 - SQUARES_MOMENTUM.powi(self.steps)).sqrt() / (1.0 - MOMENTUM.powi(self.steps));
        let rate = self.shape.learning_rate * unbiased;
        let kept = 1.0 - self.shape.learning_rate * self.shape.decay;
        // The average looks back over about the last eighth of the steps.
        let fresh = (8.0 / self.steps as f32).min(1.0);
        let [means, squares] = &mut self.moments;
        let slopes = gradients.iter().flat_map(|layer| [(&layer.weights, kept), (&layer.biases, 1.0)]);
        let state =
            parts(&mut self.layers).zip(parts(&mut self.average)).zip(parts(means).zip(parts(squares)));
        for (((weights, average), (means, squares)), (slopes, kept)) in state.zip(slopes) {
            let each = weights.iter_mut().zip(average).zip(means.iter_mut().zip(squares)).zip(slopes);
            for (((weight, average), (mean, square)), slope) in each {
                *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * slope + TINY;
                *square = SQUARES_MOMENTUM * *square + (1.0 - SQUARES_MOMENTUM) * slope * slope + TINY;
                *weight = kept * *weight - rate * *mean / (square.sqrt() + 1e-4);
                *average += fresh * (*weight - *average);
            }
        }
    }
}
