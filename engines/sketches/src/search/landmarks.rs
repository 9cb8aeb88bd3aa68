//! The few points whose kernels best span an island's embeddings.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::cholesky::{dot, subtract};
use super::spaced;
use crate::Embedding;
use crate::kernel::gram;

const MOST: usize = 192;
/// Bounds the coder's size, and the time to code, on wide data.
const MOST_BYTES: usize = 24_000;
const CANDIDATES: usize = 768;
/// A point is no use once the earlier ones leave less than this of its kernel unexplained.
const SPENT: f64 = 2e-4;

/// A landmark may stand anywhere, so rounding it to a grid of a byte per coordinate loses nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Landmarks {
    /// Each axis's lowest value and step.
    grid: Vec<(f32, f32)>,
    cells: Vec<u8>,
}

impl Landmarks {
    /// Greedy Nyström (Farahat, Ghodsi and Kamel, 2011): each landmark is the candidate that explains most
    /// of what the earlier ones left of the sample.
    pub fn choose(sample: &[Embedding], width: usize) -> Self {
        let all: Vec<&[f32]> = sample.iter().flat_map(|member| member.points.chunks_exact(width)).collect();
        let some: Vec<&[f32]> = spaced(all.len(), CANDIDATES).map(|index| all[index]).collect();
        let mut landmarks = Self::round(&some, width);
        let chosen = pivots(sample, landmarks.points().view(), MOST.min(MOST_BYTES / width.max(1)));
        landmarks.cells =
            chosen.into_iter().flat_map(|at| &landmarks.cells[at * width..][..width]).copied().collect();
        landmarks
    }

    fn round(points: &[&[f32]], width: usize) -> Self {
        let axis = |axis: usize| {
            let values = points.iter().map(|point| point[axis]);
            let low = values.clone().reduce(f32::min).unwrap_or(0.0);
            (low, (values.fold(low, f32::max) - low) / 255.0)
        };
        let grid: Vec<_> = (0..width).map(axis).collect();
        let coordinates = points.iter().flat_map(|point| point.iter().zip(&grid));
        let cells = coordinates.map(|(value, (low, step))| ((value - low) / step).round() as u8).collect();
        Self { grid, cells }
    }

    pub fn count(&self) -> usize {
        self.cells.len() / self.width().max(1)
    }

    fn width(&self) -> usize {
        self.grid.len()
    }

    /// Whether these could have been chosen among points of this width.
    pub fn suit(&self, width: usize) -> bool {
        self.width() == width
            && self.cells.len().is_multiple_of(width)
            && self.cells.len() <= MOST * width
            && self.grid.iter().all(|(low, step)| (low + 255.0 * step).is_finite())
    }

    pub fn points(&self) -> Array2<f32> {
        let shape = (self.count(), self.width());
        Array2::from_shape_fn(shape, |(point, axis)| {
            let (low, step) = self.grid[axis];
            low + step * f32::from(self.cells[point * self.width() + axis])
        })
    }
}

/// What the landmarks so far make of one candidate.
struct Candidate {
    coordinates: Vec<f64>,
    /// The squared length of its kernel's part outside their span.
    left: f64,
    /// That part's inner product with each member.
    overlaps: Vec<f64>,
}

impl Candidate {
    /// The candidate counts as a faint member itself, or a small sample would be spanned too soon.
    fn gain(&self) -> f64 {
        dot(&self.overlaps, &self.overlaps) / self.left + 0.01 * self.left
    }
}

fn pivots(sample: &[Embedding], points: ArrayView2<f32>, most: usize) -> Vec<usize> {
    let densities: Vec<_> = sample.iter().map(|member| member.density(points)).collect();
    let candidate = |at: usize| Candidate {
        coordinates: Vec::new(),
        left: 1.0,
        overlaps: densities.iter().map(|density| density[at].into()).collect(),
    };
    let mut candidates: Vec<_> = (0..points.nrows()).map(candidate).collect();
    let kernels = gram(points, points);
    let mut chosen = Vec::new();
    while chosen.len() < most {
        let usable = candidates.iter().enumerate().filter(|(_, candidate)| candidate.left > SPENT);
        let gains = usable.map(|(at, candidate)| (at, candidate.gain()));
        let Some((at, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let pivot = &candidates[at];
        let (coordinates, length, overlaps) =
            (pivot.coordinates.clone(), pivot.left.sqrt(), pivot.overlaps.clone());
        for (candidate, &kernel) in candidates.iter_mut().zip(kernels.row(at)) {
            let along = (f64::from(kernel) - dot(&candidate.coordinates, &coordinates)) / length;
            candidate.coordinates.push(along);
            candidate.left -= along * along;
            subtract(&mut candidate.overlaps, along / length, &overlaps);
        }
        chosen.push(at);
    }
    chosen
}
