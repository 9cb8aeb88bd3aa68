//! Splits an embedding into a part that a few numbers hold exactly, and a rest.
//!
//! The exact part is the projection on the landmarks' span (Williams and Seeger, 2001). The rest has a
//! known length, and its random Fourier features (Rahimi and Recht, 2007) give a rough direction, so members
//! far from every landmark are still told apart.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::cholesky::{Cholesky, dot};
use super::code::{LENGTH, Place};
use crate::Embedding;
use crate::kernel::gram;

/// Covers the rounding in the kernel.
const JITTER: f64 = 1e-5;

#[derive(Clone, Debug)]
pub(super) struct Basis {
    landmarks: Array2<f32>,
    factor: Cholesky,
    /// A column for each wave.
    frequencies: Array2<f32>,
    /// Each landmark's Fourier features.
    echoes: Array2<f32>,
    /// How far each coordinate tends to vary.
    pub spreads: Vec<f32>,
}

impl Basis {
    pub fn new(landmarks: Array2<f32>) -> Self {
        let mut factor = Cholesky::default();
        for (at, kernels) in gram(landmarks.view(), landmarks.view()).rows().into_iter().enumerate() {
            factor.push(kernels.iter().take(at).map(|&kernel| kernel.into()).collect(), 1.0, JITTER);
        }
        let frequencies = frequencies(landmarks.ncols(), (LENGTH - landmarks.nrows()) / 2);
        let echoes = waves(landmarks.view(), &frequencies);
        // Few points inside the island reach further along an axis than the axis's own landmark.
        let spreads = factor.rows.iter().enumerate().map(|(at, row)| row[at] as f32).collect();
        Self { landmarks, factor, frequencies, echoes, spreads }
    }

    pub fn place(&self, embedding: &Embedding) -> Place {
        let densities = embedding.density(self.landmarks.view());
        let spanned = self.factor.forward(densities.into_iter().map(f64::from).collect());
        let weights: Array1<f32> =
            self.factor.backward(spanned.clone()).into_iter().map(|it| it as f32).collect();
        let whole = ArrayView1::from(&embedding.weights).dot(&waves(embedding.matrix(), &self.frequencies));
        Place {
            rest: (embedding.norm - dot(&spanned, &spanned)).max(0.0).sqrt() as f32,
            spanned: spanned.into_iter().map(|it| it as f32).collect(),
            heading: (whole - weights.dot(&self.echoes)).to_vec(),
        }
    }
}

/// Stored codes depend on these numbers, so they come from the raw output of a fixed generator. The
/// kernel's spectrum is normal with variance 2, and a sum of eight uniform bytes is near enough to that.
fn frequencies(width: usize, count: usize) -> Array2<f32> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    Array2::from_shape_simple_fn((width, count), || {
        let sum: u16 = random.next_u64().to_le_bytes().map(u16::from).iter().sum();
        (f32::from(sum) - 1020.0) * (3f32.sqrt() / 256.0)
    })
}

/// A row of Fourier features for each point.
fn waves(points: ArrayView2<f32>, frequencies: &Array2<f32>) -> Array2<f32> {
    let phases = points.dot(frequencies);
    concatenate![Axis(1), phases.sin(), phases.cos()]
}
