//! Weighs members by greedy selection with replacement (Caruana et al., 2004, "Ensemble selection
//! from libraries of models").

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::folds::sample;
use super::{Evidence, rows_of};
use crate::Predictions;
use crate::frame::gather;

const STEPS: usize = 20;
/// Weights from a few labels are noisy, so those of this many bootstrap samples are averaged.
const BAGS: usize = 16;
const MAX_ROWS: usize = 4_000;
/// A member with less than this is not worth running.
const LEAST_WEIGHT: f64 = 0.02;
/// The log likelihood that one more member must add to a short list, as in Akaike's criterion.
const PRICE_OF_MEMBER: f64 = 1.0;

impl Evidence<'_> {
    /// The member with the least loss on these rows.
    pub fn best(&self, rows: &[u32]) -> usize {
        let loss = |output| self.losses(&rows_of(output, rows), rows).iter().sum();
        least(self.outputs.iter().map(loss)).0
    }

    /// Weights that predict well.
    pub fn weights(&self, rows: &[u32], seed: u64) -> Vec<f64> {
        self.bagged(self.outputs, rows, seed)
    }

    /// Weights for as few members as the labels call for.
    pub fn few_weights(&self) -> Vec<f64> {
        self.select(&self.fits_of(self.outputs, &sample(self.rows(), MAX_ROWS, 0)), PRICE_OF_MEMBER)
    }

    pub(super) fn bagged(&self, outputs: &[Predictions], rows: &[u32], seed: u64) -> Vec<f64> {
        let rows = sample(rows, MAX_ROWS, seed);
        let fits = self.fits_of(outputs, &rows);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut sums = vec![0.0; outputs.len()];
        for _ in 0..BAGS {
            let bag: Vec<u32> = rows.iter().map(|_| random.random_range(0..rows.len() as u32)).collect();
            let weights = self.select(&fits.iter().map(|fits| gather(fits, &bag)).collect::<Vec<_>>(), 0.0);
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight / BAGS as f64);
        }
        let least = LEAST_WEIGHT.min(0.5 / outputs.len() as f64);
        shares(&sums.iter().map(|sum| if *sum < least { 0.0 } else { *sum }).collect::<Vec<_>>())
    }

    fn fits_of(&self, outputs: &[Predictions], rows: &[u32]) -> Vec<Vec<f64>> {
        outputs.iter().map(|output| self.fits(&rows_of(output, rows), rows)).collect()
    }

    fn select(&self, fits: &[Vec<f64>], price: f64) -> Vec<f64> {
        let (mut counts, mut sums) = (vec![0.0; fits.len()], vec![0.0; fits[0].len()]);
        let mut best = (f64::INFINITY, Vec::new());
        for step in 1..=STEPS {
            let members = counts.iter().filter(|count| **count > 0.0).count();
            let (pick, cost) = least(fits.iter().zip(&counts).map(|(fits, count)| {
                let mixed = sums.iter().zip(fits).map(|(sum, fit)| (sum + fit) / step as f64);
                self.surprise(mixed) + price * (members + usize::from(*count == 0.0)) as f64
            }));
            counts[pick] += 1.0;
            sums.iter_mut().zip(&fits[pick]).for_each(|(sum, fit)| *sum += fit);
            if step == 1 || cost < best.0 {
                best = (cost, shares(&counts));
            }
        }
        best.1
    }

    /// The negative log likelihood, but for a constant; errors are taken to be normal.
    fn surprise(&self, fits: impl ExactSizeIterator<Item = f64>) -> f64 {
        let rows = fits.len() as f64;
        let loss: f64 = fits.map(|fit| self.loss(fit)).sum();
        if self.classes.is_empty() { rows / 2.0 * loss.max(f64::MIN_POSITIVE).ln() } else { loss }
    }
}

pub(super) fn shares(amounts: &[f64]) -> Vec<f64> {
    let total: f64 = amounts.iter().sum();
    amounts.iter().map(|amount| amount / total).collect()
}

/// The place and the value of the first least cost.
pub(super) fn least(costs: impl Iterator<Item = f64>) -> (usize, f64) {
    costs.enumerate().fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}
