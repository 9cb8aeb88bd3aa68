//! Affine layers with a smooth rectifier between them. One layer alone is a linear model.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::features::axis::Axis;
use crate::frame::Frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layers(pub(super) Vec<Layer>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Layer {
    /// A row for each input.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
}

pub(super) fn view(values: &[f32], width: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}

fn view_mut(values: &mut [f32], width: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}

/// Shaped like GELU, without its exponential. Gives the value and the slope.
pub(super) fn rectify(x: f32) -> (f32, f32) {
    let inverse = 1.0 / (1.0 + x * x).sqrt();
    let gate = 0.5 + 0.5 * x * inverse;
    (x * gate, gate + 0.5 * x * inverse * inverse * inverse)
}

impl Layer {
    pub fn zeros(inputs: usize, outputs: usize) -> Self {
        Self { weights: vec![0.0; inputs * outputs], biases: vec![0.0; outputs] }
    }

    pub fn forward(&self, input: &Frame) -> Frame {
        let mut output = Frame::repeat(&self.biases, input.len());
        // A matrix product would spend its time packing the input.
        if output.width == 1 {
            let weights = ArrayView1::from(&self.weights);
            let sums = output.values.iter_mut().zip(input.rows());
            sums.for_each(|(sum, row)| *sum += weights.dot(&ArrayView1::from(row)));
        } else {
            let (rows, weights) = (view(&input.values, input.width), view(&self.weights, output.width));
            general_mat_mul(1.0, &rows, &weights, 1.0, &mut view_mut(&mut output.values, output.width));
        }
        output
    }

    /// The gradient of a layer's parameters, from that of its output.
    pub fn gradient(input: &Frame, slopes: &Frame) -> Self {
        let mut gradient = Self::zeros(input.width, slopes.width);
        for row in slopes.rows() {
            gradient.biases.iter_mut().zip(row).for_each(|(sum, slope)| *sum += slope);
        }
        if slopes.width == 1 {
            for (row, slope) in input.rows().zip(&slopes.values) {
                gradient.weights.iter_mut().zip(row).for_each(|(sum, value)| *sum += slope * value);
            }
        } else {
            let (rows, by_row) = (view(&input.values, input.width), view(&slopes.values, slopes.width));
            general_mat_mul(1.0, &rows.t(), &by_row, 0.0, &mut view_mut(&mut gradient.weights, slopes.width));
        }
        gradient
    }

    /// The gradient of the input, from that of the output.
    pub fn backward(&self, slopes: &Frame) -> Frame {
        let width = self.weights.len() / slopes.width;
        let mut values = vec![0.0; slopes.len() * width];
        let (by_row, weights) = (view(&slopes.values, slopes.width), view(&self.weights, slopes.width));
        general_mat_mul(1.0, &by_row, &weights.t(), 0.0, &mut view_mut(&mut values, width));
        Frame { width, values }
    }
}

impl Layers {
    pub fn apply(&self, features: &Frame) -> Frame {
        self.0[1..].iter().fold(self.0[0].forward(features), |mut sums, layer| {
            sums.values.iter_mut().for_each(|sum| *sum = rectify(*sum).0);
            layer.forward(&sums)
        })
    }

    /// The width of the output, if each layer fits the one before it.
    pub fn width(&self, input: usize) -> Option<usize> {
        self.0.first()?;
        self.0.iter().try_fold(input, |inputs, Layer { weights, biases }| {
            (!biases.is_empty() && weights.len() == inputs * biases.len()).then_some(biases.len())
        })
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|layer| size_of::<f32>() * (layer.weights.len() + layer.biases.len())).sum()
    }

    /// Forgets the weights of the inputs that are now always zero.
    pub fn hide_rare(&mut self, input: &[Axis]) {
        let Layer { weights, biases } = &mut self.0[0];
        for (weights, axis) in weights.chunks_exact_mut(biases.len()).zip(input) {
            if matches!(axis, Axis::Among(values) if **values == [0.0]) {
                weights.fill(0.0);
            }
        }
    }

    /// The last layer's weights and biases, in both of which the outputs take turns.
    pub fn outputs_mut(&mut self) -> impl Iterator<Item = &mut Vec<f32>> {
        self.0.last_mut().into_iter().flat_map(|last| [&mut last.weights, &mut last.biases])
    }
}
