//! A forest fitted to a study's trials.

use std::f64::consts::{SQRT_2, TAU};

use rand::RngExt;
use rand_distr::Exp1;

use super::tree::{Column, Table, Tree};
use crate::encoding::Point;
use crate::history::{History, Outcome, Trial};
use crate::sampler::Rng;

const TREES: usize = 12;
/// The sample has the best trials, the latest, and an even spread of all.
const BEST: usize = 48;
const LATEST: usize = 48;
const SPREAD: usize = 48;
/// Stands for a parameter that does not apply: below every coordinate, so that a split can tell.
const ABSENT: f32 = -0.25;

pub(super) struct Model {
    trees: Vec<Tree>,
    /// The trials of the sample, best first, each with its target.
    ranked: Vec<(f32, usize)>,
}

fn feature(point: &Point, axis: usize) -> f32 {
    let coordinate = point.coordinates()[axis];
    if coordinate.is_nan() { ABSENT } else { coordinate as f32 }
}

impl Model {
    pub fn fit(history: &History, rng: &mut Rng) -> Self {
        let (trials, mut places) = (history.trials(), history.best(BEST));
        places.extend((0..trials.len()).rev().take(LATEST));
        places.extend((0..trials.len()).step_by(trials.len().div_ceil(SPREAD)));
        places.sort_unstable();
        places.dedup();
        let columns = history.encoding().axes().iter().enumerate().map(|(index, axis)| Column {
            values: places.iter().map(|place| feature(&trials[*place].point, index)).collect(),
            unordered: axis.choices().is_some(),
        });
        let table = Table { columns: columns.collect(), targets: targets(history, &places, rng) };
        let trees = (0..TREES).map(|_| Tree::grow(&table, 1, rng)).collect();
        let mut ranked: Vec<_> = table.targets.into_iter().zip(places).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { trees, ranked }
    }

    pub fn leaders(&self) -> impl Iterator<Item = usize> {
        self.ranked.iter().map(|(_, place)| *place)
    }

    /// Takes the trees' predictions as draws from a normal distribution.
    pub fn expected_improvement(&self, point: &Point) -> f64 {
        let gains: [f64; TREES] = std::array::from_fn(|tree| {
            f64::from(self.ranked[0].0 - self.trees[tree].predict(|axis| feature(point, axis)))
        });
        let mean = gains.iter().sum::<f64>() / TREES as f64;
        let deviation = (gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>() / TREES as f64).sqrt();
        if deviation == 0.0 {
            return 0.0;
        }
        let score = mean / deviation;
        mean * libm::erfc(-score / SQRT_2) / 2.0 + deviation * (-score * score / 2.0).exp() / TAU.sqrt()
    }
}

/// Made from ranks, which give pruned and failed trials a place and keep huge losses harmless. A running
/// trial counts as middling, which keeps parallel workers apart.
fn targets(history: &History, places: &[usize], rng: &mut Rng) -> Vec<f32> {
    let merge = merger(history, rng);
    let standings = places.iter().map(|place| match &history.trials()[*place] {
        Trial { outcome: Some(Outcome::Completed(losses)), .. } if losses.len() > 1 => {
            Some((0, merge(losses)))
        }
        trial => trial.standing(0),
    });
    let standings: Vec<_> = standings.collect();
    let mut sorted: Vec<_> = standings.iter().flatten().collect();
    sorted.sort_by(|a, b| a.partial_cmp(b).expect("no loss is NaN"));
    let rank = |own: (u8, f64)| sorted.partition_point(|other| **other <= own);
    standings.iter().map(|standing| (standing.map_or(sorted.len() / 2, rank) as f32).sqrt()).collect()
}

/// Makes one loss of several, under random weights, as in ParEGO (Knowles, 2006). Each is scaled to its
/// span among the best trials.
fn merger(history: &History, rng: &mut Rng) -> impl Fn(&[f64]) -> f64 + use<> {
    let best = history.best(BEST / 2);
    let scales = (0..history.objectives()).map(|objective| {
        let standings = best.iter().filter_map(|place| history.trials()[*place].standing(objective));
        // Halved, so that no difference overflows.
        let losses = standings.filter(|(tier, _)| *tier == 0).map(|(_, loss)| loss / 2.0);
        let (low, high) = (losses.clone().fold(f64::MAX, f64::min), losses.fold(f64::MIN, f64::max));
        (low, if high > low { high - low } else { 1.0 }, rng.sample::<f64, _>(Exp1))
    });
    let scales: Vec<_> = scales.collect();
    move |losses| {
        let parts = losses.iter().zip(&scales);
        let parts = parts.map(|(loss, (low, span, weight))| (weight * (loss / 2.0 - low) / span).max(0.0));
        parts.clone().fold(0.0, f64::max) + 0.05 * parts.sum::<f64>()
    }
}
