//! The tree-structured Parzen estimator (Bergstra et al., 2011), multivariate as in BOHB (Falkner et
//! al., 2018): draw candidates near the best trials, and take the one that is likeliest among them
//! relative to the rest.

mod bandwidth;
mod parzen;

use graven_values::Result;

use crate::encoding::Point;
use crate::history::{History, Outcome};
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::untried;
use parzen::{Kernel, Parzen};

pub(crate) const NAME: &str = "tpe";

const STARTUP_TRIALS: f64 = 10.0;
const CANDIDATES: f64 = 24.0;
const GOOD_SHARE: f64 = 0.15;
const MAX_GOOD: usize = 25;
const RANK_POWER: f64 = 1.0;
const GOOD_PRIOR: f64 = 1.0;
const REST_PRIOR: f64 = 1.0;
const FAILURE_WEIGHT: f64 = 2.0;
const RECENT: usize = 192;
const OLDER: usize = 64;

pub(crate) struct Tpe;

impl Sampler for Tpe {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let modelled =
            (history.ended() >= STARTUP_TRIALS as usize).then(|| likeliest(history, rng)).flatten();
        Ok(modelled.or_else(|| untried(history, rng)).map(|point| Proposal { point, by: NAME }))
    }
}

fn likeliest(history: &History, rng: &mut Rng) -> Option<Point> {
    let encoding = history.encoding();
    let best = history.best(((history.ended() as f64 * GOOD_SHARE).ceil() as usize).min(MAX_GOOD));
    let (good, rest) = (good_kernels(history, &best), other_kernels(history, &best));
    let (narrow, wide) = bandwidth::choose(encoding, &good, &rest, history.ended());
    let good = Parzen::new(encoding, &good, GOOD_PRIOR, &narrow);
    let mut rest = Parzen::new(encoding, &rest, REST_PRIOR, &wide);
    let mut good = good;
    let mut candidates: Vec<_> = (0..CANDIDATES as usize)
        .map(|_| {
            let point = good.draw(rng);
            (good.log_density(&point) - rest.log_density(&point), point)
        })
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates.into_iter().map(|(_, point)| point).find(|point| !history.has_tried(point))
}

fn good_kernels<'a>(history: &'a History, best: &[usize]) -> Vec<Kernel<'a>> {
    let power = if history.objectives() == 1 { RANK_POWER } else { 0.0 };
    let kernel = |(rank, place): (usize, &usize)| {
        let weight = (1.0 - rank as f64 / best.len() as f64).powf(power) * (power + 1.0);
        Kernel { point: &history.trials()[*place].point, weight }
    };
    best.iter().enumerate().map(kernel).collect()
}

fn other_kernels<'a>(history: &'a History, best: &[usize]) -> Vec<Kernel<'a>> {
    let trials = history.trials();
    let older = trials.len().saturating_sub(RECENT);
    let stride = older.div_ceil(OLDER).max(1);
    let places = (0..older).skip(trials.len() % stride).step_by(stride).chain(older..trials.len());
    let others = places.filter(|place| !best.contains(place)).map(|place| &trials[place]);
    let weight =
        |outcome: &Option<Outcome>| if *outcome == Some(Outcome::Failed) { FAILURE_WEIGHT } else { 1.0 };
    others.map(|trial| Kernel { point: &trial.point, weight: weight(&trial.outcome) }).collect()
}
