//! Fits the warp, the noise and the kernel together, as the mode of their posterior.

use super::descent::Descent;
use super::kernel::{Kernel, SETTINGS};
use super::matrix::{Whitener, dot};
use super::sites::Sites;
use super::warp::{Warped, warp};

/// A normal prior, cut off at its bounds.
#[derive(Clone, Copy)]
struct Prior {
    mean: f64,
    spread: f64,
    bounds: (f64, f64),
}

fn priors(axes: usize) -> Vec<Prior> {
    let log = |median: f64, spread: f64, low: f64, high: f64| Prior {
        mean: median.ln(),
        spread,
        bounds: (low.ln(), high.ln()),
    };
    let mut priors = vec![
        Prior { mean: 0.5, spread: 0.7, bounds: (-2.0, 4.0) },
        log(0.3, 1.0, 0.03, 10.0),
        log(0.01, 3.0, 1e-8, 2.0),
        log(15.0, 1.0, 0.5, 5e3),
        log(20.0, 1.0, 1.0, 5e3),
        log(0.4, 2.0, 1e-7, 100.0),
        log(0.2, 2.0, 1e-7, 100.0),
        log(3.0, 2.0, 1e-3, 1e4),
        log(10.0, 2.0, 1e-3, 1e5),
        log(10.0, 2.5, 1e-3, 1e5),
        log(0.3, 2.0, 1e-3, 1e3),
    ];
    priors.resize(OWN + SETTINGS + axes, log(1.0, 1.2, 1e-3, 1e3));
    priors
}

/// The warp's two settings and the noise come before the kernel's.
const OWN: usize = 3;

/// All that is learned, as one vector.
#[derive(Clone)]
pub(super) struct Fit(pub Vec<f64>);

impl Fit {
    pub fn new(sites: &Sites, losses: &[f64]) -> Self {
        let priors = priors(sites.columns.len());
        // The descent works in units of each prior's spread, which evens out the curvature.
        let from_units = |units: &[f64]| {
            Self(units.iter().zip(&priors).map(|(unit, prior)| prior.mean + unit * prior.spread).collect())
        };
        let in_units =
            |Prior { mean, spread, bounds }: &Prior| ((bounds.0 - mean) / spread, (bounds.1 - mean) / spread);
        let bounds: Vec<_> = priors.iter().map(in_units).collect();
        let descent = Descent { bounds: &bounds, first_step: 1.0, evaluations: 20, tolerance: 0.03 };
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

    pub fn kernel(&self) -> Kernel {
        Kernel::new(&self.0[OWN..])
    }

    /// A variance.
    pub fn noise(&self) -> f64 {
        self.0[2].exp()
    }

    pub fn warp(&self, losses: &[f64]) -> Warped {
        warp(losses, self.0[0], self.0[1])
    }

    /// The negative log of the marginal likelihood (Rasmussen and Williams, 2006, 5.4), and its gradient.
    fn surprise(&self, sites: &Sites, losses: &[f64]) -> (f64, Vec<f64>) {
        let (kernel, noise, warped) = (self.kernel(), self.noise(), self.warp(losses));
        let (mut whitener, mut rows) = (Whitener::default(), Vec::new());
        for (index, site) in sites.rows.iter().enumerate() {
            let row = kernel.row(sites, index + 1, site);
            whitener.push(&row.covariances, row.covariances[index], noise);
            rows.push(row);
        }
        let residuals: Vec<_> = warped
            .values
            .iter()
            .zip(&sites.heights)
            .map(|(value, height)| value - expected(*height))
            .collect();
        let white = whitener.whiten(&residuals);
        let pulls = whitener.unwhiten(&white);
        // An entry below the diagonal also stands for its mirror image.
        let weights = (0..rows.len()).map(|index| {
            let mut row = whitener.inverse_row(index);
            row.iter_mut().zip(&pulls).for_each(|(entry, pull)| *entry -= pull * pulls[index]);
            row[index] /= 2.0;
            row
        });
        let weights: Vec<_> = weights.collect();
        let by_warp = [(NUDGE, 0.0), (0.0, NUDGE)].map(|(power, offset)| {
            let nudged = warp(losses, self.0[0] + power, self.0[1] + offset);
            (dot(&pulls, &nudged.values) - dot(&pulls, &warped.values) - nudged.log_slope + warped.log_slope)
                / NUDGE
        });
        let by_noise = noise * weights.iter().filter_map(|row| row.last()).sum::<f64>();
        let gradient = [&by_warp[..], &[by_noise], &kernel.by_logs(sites, &rows, &weights)].concat();
        (dot(&white, &white) / 2.0 + whitener.log_volume() - warped.log_slope, gradient)
    }
}

const NUDGE: f64 = 1e-6;

pub(super) const RISE: f64 = 0.5;
/// The prior mean at a height in the bowl.
pub(super) fn expected(height: f64) -> f64 {
    RISE * height
}
