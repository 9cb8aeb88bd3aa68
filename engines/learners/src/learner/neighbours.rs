//! Nearest neighbours by Euclidean distance, each weighted by the inverse of its own (Dudani, 1976).

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::layers::view;
use super::votes::Votes;
use crate::frame::Frame;
use crate::loss::Loss;
use crate::prepare::Labelled;

const MAX_CELLS: usize = 150_000;
const MAX_ROWS: usize = 5_000;
/// Rows whose distances are computed together.
const BLOCK: usize = 64;
/// Added to every distance, so that an equal row does not outweigh all others.
const NEAR: f32 = 0.05;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Neighbours {
    k: usize,
    votes: Votes,
    points: Vec<f32>,
    labels: Vec<f32>,
}

pub fn most_rows(width: usize) -> usize {
    (MAX_CELLS / width).clamp(100, MAX_ROWS)
}

impl Neighbours {
    pub fn new(rows: &Labelled, loss: Loss, k: usize) -> Self {
        let k = k.min(rows.labels.len());
        let votes = Votes::new(loss, 0.3 / (k + 2) as f32);
        Self { k, votes, points: rows.features.values.clone(), labels: rows.labels.clone() }
    }

    pub fn width(&self, input: usize) -> Option<usize> {
        let fits =
            self.points.len() == input * self.labels.len() && (1..=self.labels.len()).contains(&self.k);
        fits.then_some(self.votes.outputs)
    }

    pub fn bytes(&self) -> usize {
        size_of::<f32>() * (self.points.len() + self.labels.len())
    }

    pub fn apply(&self, features: &Frame) -> Frame {
        let (width, outputs) = (features.width, self.votes.outputs);
        let square = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>();
        let squares: Vec<f32> = self.points.chunks_exact(width).map(square).collect();
        let (mut values, mut nearest) = (Vec::new(), Vec::new());
        for block in features.values.chunks(BLOCK * width) {
            let products: Array2<f32> = view(block, width).dot(&view(&self.points, width).t());
            for (row, products) in block.chunks_exact(width).zip(products.rows()) {
                let own = square(row);
                let distances =
                    products.iter().zip(&squares).map(|(product, other)| own + other - 2.0 * product);
                // Floats that are not negative sort as their bits do.
                let key =
                    |(distance, at): (f32, u64)| u64::from(distance.max(0.0).abs().to_bits()) << 32 | at;
                nearest.clear();
                nearest.extend(distances.zip(0..).map(key));
                nearest.select_nth_unstable(self.k - 1);
                values.extend(self.mean(&nearest[..self.k]));
            }
        }
        self.votes.to_margins(&mut values);
        Frame { width: outputs, values }
    }

    fn mean(&self, nearest: &[u64]) -> impl Iterator<Item = f32> {
        let (mut sums, mut total) = (vec![0.0; self.votes.outputs], 0.0);
        for key in nearest {
            let weight = 1.0 / (f32::from_bits((key >> 32) as u32).sqrt() + NEAR);
            let (output, vote) = self.votes.of(self.labels[*key as u32 as usize]);
            sums[output] += weight * vote;
            total += weight;
        }
        sums.into_iter().map(move |sum| sum / total)
    }
}
