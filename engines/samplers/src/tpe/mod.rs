//! The tree-structured Parzen estimator (Bergstra et al., 2011), multivariate as in BOHB (Falkner et
//! al., 2018): draw candidates near the good trials, and take the one that is likeliest among them
//! relative to the rest.
//!
//! Both mixtures have a bounded number of kernels, so a suggestion takes no longer as a study grows.

mod bandwidth;
mod parzen;

use graven_values::Result;

use crate::encoding::Point;
use crate::history::{History, Outcome, Trial};
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::untried;
use parzen::{Kernel, Parzen};

pub(crate) const NAME: &str = "tpe";

/// Trials are random until this many have ended.
const STARTUP_TRIALS: usize = 10;
const CANDIDATES: usize = 24;
/// One trial in this many is good, up to `MAX_GOOD`.
const GOOD_ONE_IN: usize = 10;
const MAX_GOOD: usize = 25;
/// The rest are stood for by the latest trials, which lie where the search now is, and by an even
/// sample of the older ones.
const LATEST: usize = 192;
const OLDER: usize = 64;
/// A failure yields nothing, so it repels more than a poor result does.
const FAILURE_WEIGHT: f64 = 5.0;

pub(crate) struct Tpe;

impl Sampler for Tpe {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let modelled = (history.ended() >= STARTUP_TRIALS).then(|| likeliest(history, rng)).flatten();
        Ok(modelled.or_else(|| untried(history, rng)).map(|point| Proposal { point, by: NAME }))
    }
}

/// `None` if every candidate has been tried.
fn likeliest(history: &History, rng: &mut Rng) -> Option<Point> {
    let encoding = history.encoding();
    let best = history.best(history.ended().div_ceil(GOOD_ONE_IN).min(MAX_GOOD));
    let (good, rest) = (good_kernels(history, &best), other_kernels(history, &best));
    let widths = bandwidth::widths(encoding, &good, history.ended());
    let (mut good, mut rest) = (Parzen::new(encoding, &good, &widths), Parzen::new(encoding, &rest, &widths));
    let mut candidates: [_; CANDIDATES] = std::array::from_fn(|_| {
        let point = good.draw(rng);
        (good.log_density(&point) - rest.log_density(&point), point)
    });
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates.into_iter().map(|(_, point)| point).find(|point| !history.has_tried(point))
}

/// Weights fall with rank and average about 1. On a Pareto front, none is better than another.
fn good_kernels<'a>(history: &'a History, best: &[usize]) -> Vec<Kernel<'a>> {
    let kernel = |(rank, place): (usize, &usize)| {
        let merit = 1.0 - rank as f64 / best.len() as f64;
        let weight = if history.objectives() == 1 { 4.0 * merit * merit * merit } else { 1.0 };
        Kernel { point: &history.trials()[*place].point, weight }
    };
    best.iter().enumerate().map(kernel).collect()
}

/// Running trials are among these, which keeps parallel workers apart (the "constant liar").
fn other_kernels<'a>(history: &'a History, best: &[usize]) -> Vec<Kernel<'a>> {
    let trials = history.trials();
    let older = trials.len().saturating_sub(LATEST);
    let stride = older.div_ceil(OLDER).max(1);
    let places = (trials.len() % stride..older).step_by(stride).chain(older..trials.len());
    let kernel = |Trial { point, outcome }: &'a Trial| {
        let weight = if matches!(outcome, Some(Outcome::Failed)) { FAILURE_WEIGHT } else { 1.0 };
        Kernel { point, weight }
    };
    places.filter(|place| !best.contains(place)).map(|place| kernel(&trials[place])).collect()
}
