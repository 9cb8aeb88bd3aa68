//! The posterior, and how much improvement it expects of a point.

use std::f64::consts::{SQRT_2, TAU};

use super::fit::{Conditioned, Fit};
use super::kernel::Kernel;
use super::matrix::{Whitener, dot};
use super::sites::Sites;

/// The noise of a running trial's imagined result: just enough to keep the arithmetic stable.
const IMAGINED_NOISE: f64 = 1e-6;

pub(super) struct Model {
    kernel: Kernel,
    noise: f64,
    sites: Sites,
    whitener: Whitener,
    white: Vec<f64>,
    means: Vec<f64>,
    /// Improvement is counted from here.
    target: f64,
}

/// A site's promise, and its derivatives by the posterior's mean and variance there.
struct Promise {
    log: f64,
    by_mean: f64,
    by_variance: f64,
}

impl Model {
    pub fn new(fit: &Fit, sites: Sites, losses: &[f64]) -> Self {
        let (Conditioned { kernel, warped, whitener, white, .. }, noise) =
            (fit.condition(&sites, losses), fit.noise());
        let means =
            warped.values.iter().zip(whitener.unwhiten(&white)).map(|(value, pull)| value - noise * pull);
        Self { means: means.collect(), kernel, noise, sites, whitener, white, target: 0.0 }
    }

    /// The warped losses that it was fitted to, less what it takes for noise.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    pub fn relevances(&self) -> &[f64] {
        self.kernel.relevances()
    }

    pub fn aim_below(&mut self, target: f64) {
        self.target = target;
    }

    /// Takes a running trial to have ended just as expected (Ginsbourger et al., 2010).
    pub fn believe(&mut self, site: Vec<f64>) {
        let covariances = self.kernel.row(&self.sites, self.white.len(), &site).covariances;
        self.target = self.target.min(self.mean(&site, &self.whitener.whiten(&covariances)));
        self.whitener.push(&covariances, self.kernel.variance(&self.sites, &site).0, IMAGINED_NOISE);
        self.white.push(0.0);
        self.sites.push(site);
    }

    /// The log of the expected improvement (Ament et al., 2023), discounted where a trial would show
    /// little but noise (Huang et al., 2006).
    pub fn promise(&self, site: &[f64]) -> f64 {
        let row = self.kernel.row(&self.sites, self.white.len(), site);
        self.weigh(site, &self.whitener.whiten(&row.covariances), self.kernel.variance(&self.sites, site).0)
            .log
    }

    /// With its gradient, which holds for numeric axes only.
    pub fn promise_and_slopes(&self, site: &[f64]) -> (f64, Vec<f64>) {
        let row = self.kernel.row(&self.sites, self.white.len(), site);
        let (explained, (prior, prior_slopes)) =
            (self.whitener.whiten(&row.covariances), self.kernel.variance(&self.sites, site));
        let Promise { log, by_mean, by_variance } = self.weigh(site, &explained, prior);
        let weights =
            self.white.iter().zip(&explained).map(|(white, part)| by_mean * white - 2.0 * by_variance * part);
        let weights = self.whitener.unwhiten(&weights.collect::<Vec<_>>());
        let mut slopes = self.kernel.by_site(&self.sites, site, &row, &weights);
        for ((slope, prior_slope), at) in slopes.iter_mut().zip(prior_slopes).zip(site) {
            *slope += by_variance * prior_slope + by_mean * 2.0 * self.sites.steepness() * at;
        }
        (log, slopes)
    }

    /// `explained` is the site's covariances, whitened.
    fn mean(&self, site: &[f64], explained: &[f64]) -> f64 {
        self.sites.height(site) + dot(explained, &self.white)
    }

    fn weigh(&self, site: &[f64], explained: &[f64], prior_variance: f64) -> Promise {
        let variance = (prior_variance - dot(explained, explained)).max(1e-12);
        let (spread, total) = (variance.sqrt(), variance + self.noise);
        let lead = (self.target - self.mean(site, explained)) / spread;
        let ((log, slope), wasted) = (log_improvement(lead), (self.noise / total).sqrt());
        Promise {
            log: log + (spread * (1.0 - wasted)).ln(),
            by_mean: -slope / spread,
            by_variance: (1.0 - slope * lead) / (2.0 * variance) + wasted / (2.0 * total * (1.0 - wasted)),
        }
    }
}

/// The log of E[max(lead + Z, 0)] for a standard normal Z, and its derivative.
pub(super) fn log_improvement(lead: f64) -> (f64, f64) {
    let log_density = -(lead * lead + TAU.ln()) / 2.0;
    if lead < -25.0 {
        // The exact terms would soon underflow, so this is the start of their asymptotic series.
        return (log_density - (lead * lead + 3.0).ln(), -lead - 2.0 * lead / (lead * lead + 3.0));
    }
    let chance = libm::erfc(-lead / SQRT_2) / 2.0;
    let improvement = log_density.exp() + lead * chance;
    (improvement.ln(), chance / improvement)
}
