//! Fits the warp, the noise and the kernel together, as the mode of their posterior.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::descent::Descent;
use super::kernel::{Kernel, Row, SETTINGS};
use super::matrix::{Whitener, dot};
use super::sites::Sites;
use super::warp::{Warped, warp};
use crate::sampler::Rng;

/// Each fit moves the priors at random by this part of their spread. A few trials leave much open, and so
/// the search does not stake every suggestion on one reading of them.
const WOBBLE: f64 = 0.6;
/// The step of the differences that give the derivatives by the warp.
const NUDGE: f64 = 1e-6;

/// A normal prior, cut off at its bounds.
#[derive(Clone, Copy)]
struct Prior {
    mean: f64,
    spread: f64,
    bounds: (f64, f64),
}

/// The warp's two settings and the noise come before the kernel's.
const OWN: usize = 3;

/// In the order of a [`Fit`], for losses of variance 1. They were chosen on test functions and learners.
fn priors(axes: usize, rng: &mut Rng) -> Vec<Prior> {
    let log = |median: f64, spread, low: f64, high: f64| Prior {
        mean: median.ln(),
        spread,
        bounds: (low.ln(), high.ln()),
    };
    let mut settings: [_; OWN + SETTINGS] = [
        Prior { mean: 0.5, spread: 0.7, bounds: (-2.0, 4.0) }, // the warp's power
        log(0.3, 1.0, 0.03, 10.0),                             // its offset
        log(0.003, 3.0, 1e-8, 2.0),                            // noise
        log(15.0, 1.0, 0.5, 5e3),                              // joint_rate
        log(20.0, 1.0, 1.0, 5e3),                              // lone_rate
        log(0.4, 2.0, 1e-7, 100.0),                            // joint
        log(0.2, 2.0, 1e-7, 100.0),                            // lone
        log(2.0, 2.0, 1e-3, 1e4),                              // linear
        log(4.0, 2.0, 1e-3, 1e5),                              // squares
        log(4.0, 2.5, 1e-3, 1e5),                              // products
        log(0.3, 2.0, 1e-3, 1e3),                              // bowl
    ];
    for Prior { mean, spread, bounds } in &mut settings {
        *mean = (*mean + WOBBLE * *spread * rng.sample::<f64, _>(StandardNormal)).clamp(bounds.0, bounds.1);
    }
    let relevance = log(1.0, 1.2, 1e-3, 1e3);
    settings.into_iter().chain(std::iter::repeat_n(relevance, axes)).collect()
}

/// All that is learned, as one vector.
pub(super) struct Fit(pub Vec<f64>);

/// The losses as a fit sees them.
pub(super) struct Conditioned {
    pub kernel: Kernel,
    pub warped: Warped,
    pub whitener: Whitener,
    /// The warped losses less the prior mean, whitened.
    pub white: Vec<f64>,
    /// The lower triangle of the covariances.
    rows: Vec<Row>,
}

impl Fit {
    pub fn new(sites: &Sites, losses: &[f64], rng: &mut Rng) -> Self {
        let priors = priors(sites.columns.len(), rng);
        // The descent works in units of each prior's spread, which evens out the curvature.
        let from_units = |units: &[f64]| {
            Self(units.iter().zip(&priors).map(|(unit, prior)| prior.mean + unit * prior.spread).collect())
        };
        let in_units =
            |Prior { mean, spread, bounds }: &Prior| ((bounds.0 - mean) / spread, (bounds.1 - mean) / spread);
        let bounds: Vec<_> = priors.iter().map(in_units).collect();
        let descent = Descent { bounds: &bounds, first_step: 1.0, evaluations: 40, tolerance: 0.01 };
        from_units(&descent.minimize(vec![0.0; priors.len()], |units| {
            let (surprise, gradient) = from_units(units).surprise(sites, losses);
            let slopes = gradient
                .iter()
                .zip(&priors)
                .zip(units)
                .map(|((slope, prior), unit)| slope * prior.spread + unit);
            (surprise + dot(units, units) / 2.0, slopes.collect())
        }))
    }

    /// A variance.
    pub fn noise(&self) -> f64 {
        self.0[2].exp()
    }

    pub fn condition(&self, sites: &Sites, losses: &[f64]) -> Conditioned {
        let (kernel, warped) = (Kernel::new(&self.0[OWN..]), warp(losses, self.0[0], self.0[1]));
        let (mut whitener, mut rows) = (Whitener::default(), Vec::new());
        for (index, site) in sites.rows.iter().enumerate() {
            let row = kernel.row(sites, index + 1, site);
            whitener.push(&row.covariances, row.covariances[index], self.noise());
            rows.push(row);
        }
        let residuals: Vec<_> =
            warped.values.iter().zip(&sites.heights).map(|(value, height)| value - height).collect();
        Conditioned { white: whitener.whiten(&residuals), kernel, warped, whitener, rows }
    }

    /// The negative log of the marginal likelihood (Rasmussen and Williams, 2006, 5.4), and its gradient.
    pub fn surprise(&self, sites: &Sites, losses: &[f64]) -> (f64, Vec<f64>) {
        let Conditioned { kernel, warped, whitener, white, rows } = self.condition(sites, losses);
        let pulls = whitener.unwhiten(&white);
        // The derivative by each covariance. One below the diagonal also stands for its mirror image.
        let weights = (0..rows.len()).map(|index| {
            let mut row = whitener.inverse_row(index);
            row.iter_mut().zip(&pulls).for_each(|(entry, pull)| *entry -= pull * pulls[index]);
            row[index] /= 2.0;
            row
        });
        let weights: Vec<_> = weights.collect();
        let first_order = |warped: &Warped| dot(&pulls, &warped.values) - warped.log_slope;
        let by_warp = [(NUDGE, 0.0), (0.0, NUDGE)].map(|(power, offset)| {
            (first_order(&warp(losses, self.0[0] + power, self.0[1] + offset)) - first_order(&warped)) / NUDGE
        });
        let by_noise = self.noise() * weights.iter().filter_map(|row| row.last()).sum::<f64>();
        let gradient = [&by_warp[..], &[by_noise], &kernel.by_logs(sites, &rows, &weights)].concat();
        (dot(&white, &white) / 2.0 + whitener.log_volume() - warped.log_slope, gradient)
    }
}
