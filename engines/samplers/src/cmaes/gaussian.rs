//! The distribution over the numeric axes, and how a generation adapts it. The rates are the tutorial's.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::covariance::{BLOCK, Covariance};
use crate::encoding::{Encoding, Point};
use crate::normal::Normal;
use crate::sampler::Rng;

/// A run is over when no continuous axis has a larger deviation than this.
const CONVERGED: f64 = 1e-7;
/// No deviation falls below this, so that the covariance stays invertible.
const FINEST: f64 = 1e-12;
/// No deviation should pass this, beyond which most draws would land on a bound.
const WIDEST: f64 = 0.4;

#[derive(Clone)]
pub(super) struct Gaussian {
    /// The place of each numeric axis among all.
    axes: Vec<usize>,
    mean: Vec<f64>,
    scale: f64,
    covariance: Covariance,
    /// Fading sums of the mean's steps: whitened for the scale, and as they are for the covariance.
    scale_path: Vec<f64>,
    shape_path: Vec<f64>,
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
}

/// Under random selection, a path keeps the distribution of one step.
fn extend(path: &mut [f64], step: &[f64], rate: f64, mass: f64) {
    let gain = (rate * (2.0 - rate) * mass).sqrt();
    path.iter_mut().zip(step).for_each(|(entry, step)| *entry = (1.0 - rate) * *entry + gain * step);
}

impl Gaussian {
    pub fn new(encoding: &Encoding, centre: impl FnMut() -> f64) -> Self {
        let mut axes: Vec<_> = (0..encoding.axes().len()).collect();
        axes.retain(|index| encoding.axes()[*index].choices().is_none());
        Self {
            mean: std::iter::repeat_with(centre).take(axes.len()).collect(),
            scale: Normal::WIDE.deviation,
            covariance: Covariance::identity(axes.len()),
            scale_path: vec![0.0; axes.len()],
            shape_path: vec![0.0; axes.len()],
            axes,
        }
    }

    /// Sets the numeric axes among `coordinates`.
    pub fn draw(&self, coordinates: &mut [f64], rng: &mut Rng) {
        let white: Vec<f64> = self.axes.iter().map(|_| rng.sample(StandardNormal)).collect();
        for ((index, mean), step) in self.axes.iter().zip(&self.mean).zip(self.covariance.colour(&white)) {
            coordinates[*index] = mean + self.scale * step;
        }
    }

    pub fn has_converged(&self, encoding: &Encoding) -> bool {
        let continuous = self.marginals().filter(|(index, _)| encoding.axes()[*index].levels().is_none());
        continuous.map(|(_, normal)| normal.deviation).reduce(f64::max).is_some_and(|most| most < CONVERGED)
    }

    /// The weights of `selected` sum to 1.
    pub fn learn(&mut self, encoding: &Encoding, selected: &[(&Point, f64)], rng: &mut Rng) {
        if self.axes.is_empty() {
            return;
        }
        let steps: Vec<_> =
            selected.iter().map(|(point, weight)| (self.step_to(encoding, point, rng), *weight)).collect();
        // How many equal parents these are worth.
        let mass = steps.iter().map(|(_, weight)| weight * weight).sum::<f64>().recip();
        let moved = self.marginals().enumerate().map(|(place, (index, normal))| {
            let shift: f64 = steps.iter().map(|(step, weight)| weight * step[place]).sum();
            Normal { mean: normal.mean + self.scale * shift, ..normal }.confined(&encoding.axes()[index]).mean
        });
        let moved: Vec<_> = moved.collect();
        let shift: Vec<_> = moved.iter().zip(&self.mean).map(|(new, old)| (new - old) / self.scale).collect();
        self.mean = moved;
        let steady = self.adapt_scale(&shift, mass);
        self.adapt_shape(encoding, &steps, &shift, mass, steady);
    }

    fn marginals(&self) -> impl Iterator<Item = (usize, Normal)> {
        self.axes.iter().zip(&self.mean).enumerate().map(|(place, (&index, &mean))| {
            (index, Normal { mean, deviation: self.scale * self.covariance.variance(place).sqrt() })
        })
    }

    /// In units of the scale. The point may come from elsewhere, so a step that is too long to be one
    /// of these draws is cut short (Hansen, "Injecting external solutions into CMA-ES", 2011).
    fn step_to(&self, encoding: &Encoding, point: &Point, rng: &mut Rng) -> Vec<f64> {
        let step = self.marginals().map(|(index, normal)| {
            (normal.behind(&encoding.axes()[index], point.coordinates()[index], rng) - normal.mean)
                / self.scale
        });
        let (step, size): (Vec<_>, _) = (step.collect(), self.axes.len() as f64);
        let longest = size.sqrt() + 2.0 * size / (size + 2.0);
        let kept = (longest / length(&self.covariance.whiten(&step))).min(1.0);
        step.into_iter().map(|entry| entry * kept).collect()
    }

    /// Lengthens steps if they keep one direction. False while the scale is growing fast.
    fn adapt_scale(&mut self, shift: &[f64], mass: f64) -> bool {
        let size = self.axes.len() as f64;
        let rate = (mass + 2.0) / (size + mass + 5.0);
        let damping = 1.0 + rate + 2.0 * (((mass - 1.0) / (size + 1.0)).sqrt() - 1.0).max(0.0);
        extend(&mut self.scale_path, &self.covariance.whiten(shift), rate, mass);
        let by_chance = size.sqrt() * (1.0 - 1.0 / (4.0 * size) + 1.0 / (21.0 * size * size));
        let ratio = length(&self.scale_path) / by_chance;
        self.scale *= (rate / damping * (ratio - 1.0)).min(1.0).exp();
        self.scale = self.scale.clamp(FINEST, 1.0);
        ratio < 1.4 + 2.0 / (size + 1.0)
    }

    fn adapt_shape(
        &mut self,
        encoding: &Encoding,
        steps: &[(Vec<f64>, f64)],
        shift: &[f64],
        mass: f64,
        steady: bool,
    ) {
        let (size, block) = (self.axes.len() as f64, self.axes.len().min(BLOCK) as f64);
        let path_rate = (4.0 + mass / size) / (size + 4.0 + 2.0 * mass / size);
        extend(&mut self.shape_path, shift, path_rate, if steady { mass } else { 0.0 });
        let rank_one = 2.0 / ((size + 1.3) * (block + 1.3) + mass);
        let rank_many = 2.0 * (mass - 1.75 + 1.0 / mass) / ((size + 2.0) * (block + 2.0) + mass);
        let rank_many = rank_many.min(0.9 - rank_one);
        let steps = steps.iter().map(|(step, weight)| (&step[..], rank_many * weight));
        let steps: Vec<_> = steps.chain([(&self.shape_path[..], rank_one)]).collect();
        self.covariance.update(1.0 - rank_one - rank_many, &steps, |place, variance| {
            let deviation = (self.scale * variance.sqrt()).clamp(FINEST, WIDEST);
            let normal = Normal { mean: self.mean[place], deviation };
            (normal.confined(&encoding.axes()[self.axes[place]]).deviation / self.scale).powi(2)
        });
    }
}
