//! How well untested models may do for a user: a Gaussian process over the members' codes, searched by
//! expected improvement (Jones, Schonlau and Welch, 1998).
//!
//! Its settings are fixed, since a handful of errors is too few to learn them from.

use super::anchors::Island;
use super::cholesky::dot;

/// Variances of the standardised error: common to all, smooth over the island, and a model's own.
const LEVEL: f64 = 4.0;
const SMOOTH: f64 = 1.5;
const NOISE: f64 = 0.05;
/// What e times the rows does to the standardised error before any test, and the variance of that.
const ROWS_EFFECT: f64 = -0.7;
const ROWS_DOUBT: f64 = 0.06;

pub(super) struct Trial {
    pub member: usize,
    pub error: f64,
}

struct Belief {
    member: usize,
    /// The log of its rows, less the mean of that over the trials.
    size: f64,
    mean: f64,
    variance: f64,
    /// Its row of the Cholesky factor, a column for each observation.
    loadings: Vec<f64>,
}

pub(super) struct Forecast<'a> {
    island: &'a Island<'a>,
    length: f64,
    /// Of the members not yet observed.
    beliefs: Vec<Belief>,
    best: f64,
}

impl<'a> Forecast<'a> {
    /// `trials` has the least error first, and is not empty.
    pub fn new(island: &'a Island, trials: &[Trial], candidates: impl IntoIterator<Item = usize>) -> Self {
        let log_rows = |member| f64::from(island.log_rows(member));
        let usual = trials.iter().map(|trial| log_rows(trial.member)).sum::<f64>() / trials.len() as f64;
        let prior = |member| {
            let size = log_rows(member) - usual;
            let variance = LEVEL + SMOOTH + ROWS_DOUBT * size * size + NOISE;
            Belief { member, size, mean: ROWS_EFFECT * size, variance, loadings: Vec::new() }
        };
        let beliefs = trials.iter().map(|trial| trial.member).chain(candidates).map(prior).collect();
        let mut forecast =
            Self { island, length: island.typical_distance().into(), beliefs, best: f64::INFINITY };
        for error in standardise(trials) {
            forecast.observe(0, error);
        }
        forecast
    }

    /// Each choice is taken to turn out as forecast, which spreads a round (Ginsbourger et al., 2010).
    pub fn most_promising(mut self, n: usize) -> Vec<usize> {
        let choose = || {
            let promises = self.beliefs.iter().map(|belief| belief.improvement(self.best));
            let (at, _) = promises.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
            let member = self.beliefs[at].member;
            self.observe(at, self.beliefs[at].mean);
            Some(member)
        };
        std::iter::from_fn(choose).take(n).collect()
    }

    fn observe(&mut self, at: usize, error: f64) {
        let seen = self.beliefs.remove(at);
        let (ruler, deviation) = (self.island.ruler(seen.member), seen.variance.sqrt());
        for belief in &mut self.beliefs {
            let reach = 3f64.sqrt() * f64::from(ruler(belief.member)) / self.length;
            let matern = (1.0 + reach) * (-reach).exp();
            let covariance = LEVEL + SMOOTH * matern + ROWS_DOUBT * seen.size * belief.size;
            let loading = (covariance - dot(&belief.loadings, &seen.loadings)) / deviation;
            belief.loadings.push(loading);
            belief.mean += loading * (error - seen.mean) / deviation;
            belief.variance = (belief.variance - loading * loading).max(NOISE);
        }
        self.best = self.best.min(error);
    }
}

impl Belief {
    fn improvement(&self, best: f64) -> f64 {
        let deviation = self.variance.sqrt();
        let z = (best - self.mean) / deviation;
        let below = libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0;
        deviation * (z * below + (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt())
    }
}

/// Logs of the excess over the least error, so that the metric's units do not matter and one dreadful model
/// does not flatten the rest.
fn standardise(trials: &[Trial]) -> Vec<f64> {
    let excess: Vec<f64> = trials.iter().map(|trial| trial.error / 2.0 - trials[0].error / 2.0).collect();
    let usual = excess[excess.len() / 2..].iter().copied().find(|&excess| excess > 0.0).unwrap_or(1.0);
    let logs: Vec<f64> = excess.iter().map(|excess| (excess / usual).min(1e3).ln_1p()).collect();
    let mean = logs.iter().sum::<f64>() / logs.len() as f64;
    let deviation = (logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / logs.len() as f64).sqrt();
    logs.iter().map(|log| (log - mean) / deviation.max(1e-9)).collect()
}
