//! The posterior, and how much improvement it expects of a point.

use std::f64::consts::TAU;

use super::fit::{Fit, RISE, expected};
use super::kernel::Kernel;
use super::matrix::{Whitener, dot};
use super::sites::Sites;

pub(super) struct Model {
    kernel: Kernel,
    sites: Sites,
    whitener: Whitener,
    /// The warped losses less the prior mean, whitened.
    white: Vec<f64>,
    /// The places of the observed sites by their posterior means, which see through noise. Best first.
    ranking: Vec<usize>,
    /// What counts as an improvement.
    target: f64,
    doubt: f64,
}

impl Model {
    pub fn new(fit: &Fit, sites: Sites, losses: &[f64], doubt: f64) -> Self {
        let (kernel, noise, values) = (fit.kernel(), fit.noise(), fit.warp(losses).values);
        let mut whitener = Whitener::default();
        for (index, site) in sites.rows.iter().enumerate() {
            let row = kernel.row(&sites, index + 1, site);
            whitener.push(&row.covariances, row.covariances[index], noise);
        }
        let residuals: Vec<_> =
            values.iter().zip(&sites.heights).map(|(value, height)| value - expected(*height)).collect();
        let white = whitener.whiten(&residuals);
        let means: Vec<_> =
            values.iter().zip(whitener.unwhiten(&white)).map(|(value, pull)| value - noise * pull).collect();
        let mut ranking: Vec<_> = (0..means.len()).collect();
        ranking.sort_by(|a, b| means[*a].total_cmp(&means[*b]));
        Self { target: means[ranking[0]], kernel, sites, whitener, white, ranking, doubt }
    }

    pub fn ranking(&self) -> &[usize] {
        &self.ranking
    }

    pub fn relevances(&self) -> &[f64] {
        self.kernel.relevances()
    }

    /// Takes a running trial to have ended just as expected (Ginsbourger et al., 2010).
    pub fn believe(&mut self, site: Vec<f64>) {
        let row = self.kernel.row(&self.sites, self.white.len(), &site);
        let mean =
            expected(self.sites.height(&site)) + dot(&self.whitener.whiten(&row.covariances), &self.white);
        self.whitener.push(&row.covariances, self.kernel.variance(&self.sites, &site).0, 1e-6);
        self.target = self.target.min(mean);
        self.white.push(0.0);
        self.sites.push(site);
    }

    /// The log of the expected improvement (Ament et al., 2023).
    pub fn promise(&self, site: &[f64]) -> f64 {
        let row = self.kernel.row(&self.sites, self.white.len(), site);
        let (lead, spread) = self.predict(site, &self.whitener.whiten(&row.covariances));
        spread.ln() + log_improvement(lead).0
    }

    /// With its gradient, which holds for numeric axes only.
    pub fn promise_and_slope(&self, site: &[f64]) -> (f64, Vec<f64>) {
        let row = self.kernel.row(&self.sites, self.white.len(), site);
        let explained = self.whitener.whiten(&row.covariances);
        let (lead, spread) = self.predict(site, &explained);
        let (log, slope) = log_improvement(lead);
        let (by_mean, by_variance) =
            (-slope / spread, self.doubt * (1.0 - slope * lead) / (2.0 * spread * spread));
        let weights: Vec<_> = self
            .white
            .iter()
            .zip(&explained)
            .map(|(white, part)| by_mean * white - 2.0 * by_variance * part)
            .collect();
        let mut gradient = self.kernel.by_site(&self.sites, site, &row, &self.whitener.unwhiten(&weights));
        for ((slope, own), at) in gradient.iter_mut().zip(self.kernel.variance(&self.sites, site).1).zip(site)
        {
            *slope += by_variance * own + by_mean * RISE * 2.0 * self.sites.steepness() * at;
        }
        (spread.ln() + log, gradient)
    }

    /// How many standard deviations the mean is ahead of the target, and the size of one.
    fn predict(&self, site: &[f64], explained: &[f64]) -> (f64, f64) {
        let mean = expected(self.sites.height(site)) + dot(explained, &self.white);
        let variance = self.kernel.variance(&self.sites, site).0 - dot(explained, explained);
        let spread = (self.doubt * variance.max(1e-12)).sqrt();
        ((self.target - mean) / spread, spread)
    }
}

/// The log of E[max(lead + Z, 0)] for a standard normal Z, and its derivative.
fn log_improvement(lead: f64) -> (f64, f64) {
    let far = lead.abs();
    // Laplace's continued fraction: the tail beyond `far` is the density times 1 / (far + rest).
    let (tail, excess) = if far < 2.5 {
        let terms = (0..30).scan(far, |term, index| {
            Some(std::mem::replace(term, *term * far * far / f64::from(2 * index + 3)))
        });
        let tail = (TAU.sqrt() * (far * far / 2.0).exp()) / 2.0 - terms.sum::<f64>();
        (tail, 1.0 - far * tail)
    } else {
        let rest = (1..24).rev().fold(0.0, |rest, index| f64::from(index) / (far + rest));
        (1.0 / (far + rest), rest / (far + rest))
    };
    let log_density = -(far * far + TAU.ln()) / 2.0;
    if lead <= 0.0 {
        return (log_density + excess.ln(), tail / excess);
    }
    let improvement = lead + log_density.exp() * excess;
    (improvement.ln(), (1.0 - log_density.exp() * tail) / improvement)
}
