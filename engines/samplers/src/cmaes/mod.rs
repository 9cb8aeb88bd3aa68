//! CMA-ES (Hansen, "The CMA evolution strategy: a tutorial", 2016), with a categorical distribution for
//! each unordered choice as in CatCMA (Hamano et al., 2024), and restarts that double the population
//! (Auger and Hansen, 2005).
//!
//! A generation is the next trials to have ended, whoever chose them, so no worker waits for another.

mod covariance;
mod gaussian;

use graven_values::Result;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use crate::encoding::{Encoding, Point};
use crate::history::History;
use crate::replay::{Learner, Replay};
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::safe_draw;
use gaussian::Gaussian;

pub(crate) const NAME: &str = "cmaes";

const MAX_POPULATION: usize = 128;
/// How far a generation moves the chances of a choice towards those that were selected.
const CHOICE_RATE: f64 = 0.3;
/// The share of points in which some choice is drawn evenly, so that none is ever ruled out.
const CHOICE_MARGIN: f64 = 0.25;

pub(crate) type CmaEs = Replay<Run>;

impl Sampler for CmaEs {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        let run = self.learner(history);
        let draw = || run.draw(history.encoding(), rng);
        Ok(safe_draw(history, draw).map(|point| Proposal { point, by: NAME }))
    }
}

/// The search since the last restart.
#[derive(Clone)]
pub(crate) struct Run {
    population: usize,
    gaussian: Gaussian,
    /// For each axis of unordered choices, its place and the chance of each.
    choices: Vec<(usize, Vec<f64>)>,
    /// The best trial, and how many generations have passed since.
    record: Option<(usize, usize)>,
}

impl Run {
    fn start(encoding: &Encoding, population: usize, centre: impl FnMut() -> f64) -> Self {
        let choices = encoding.axes().iter().enumerate().filter_map(|(index, axis)| {
            axis.choices().map(|count| (index, vec![1.0 / count as f64; count as usize]))
        });
        Self {
            population,
            gaussian: Gaussian::new(encoding, centre),
            choices: choices.collect(),
            record: None,
        }
    }

    fn draw(&self, encoding: &Encoding, rng: &mut Rng) -> Point {
        let mut coordinates = vec![0.0; encoding.axes().len()];
        self.gaussian.draw(&mut coordinates, rng);
        for (index, chances) in &self.choices {
            coordinates[*index] = if rng.random_bool(CHOICE_MARGIN / self.choices.len() as f64) {
                encoding.axes()[*index].draw(rng)
            } else {
                rng.sample(WeightedIndex::new(chances).expect("chances sum to 1")) as f64
            };
        }
        encoding.point(|index, _| coordinates[index])
    }

    fn learn_choices(&mut self, selected: &[(&Point, f64)]) {
        for (index, chances) in &mut self.choices {
            let votes = selected.iter().map(|(point, weight)| (point.coordinates()[*index], *weight));
            let votes = votes.filter(|(choice, _)| !choice.is_nan());
            let kept = 1.0 - CHOICE_RATE * votes.clone().map(|(_, weight)| weight).sum::<f64>();
            chances.iter_mut().for_each(|chance| *chance *= kept);
            votes.for_each(|(choice, weight)| chances[choice as usize] += CHOICE_RATE * weight);
        }
    }

    /// Notes a generation's best trial, and tells whether it has been long since one set a record.
    fn stalls(&mut self, history: &History, best: usize) -> bool {
        let standing = self.record.filter(|(record, _)| history.lead(best, [*record]) <= 0);
        let (record, since) = standing.map_or((best, 0), |(record, since)| (record, since + 1));
        self.record = Some((record, since));
        since > 10 + 30 * history.encoding().axes().len() / self.population
    }
}

impl Learner for Run {
    fn new(history: &History) -> Self {
        let axes = history.encoding().axes().len().max(2) as f64;
        Self::start(history.encoding(), 4 + (3.0 * axes.ln()) as usize, || 0.5)
    }

    fn batch_size(&self) -> usize {
        self.population
    }

    fn learn(&mut self, history: &History, batch: &[usize], rng: &mut Rng) {
        let mut ranked = batch.to_vec();
        ranked.sort_by_cached_key(|place| -history.lead(*place, batch.iter().copied()));
        // Failures are never parents, unless there is nothing else.
        let ahead = |place: &&usize| history.lead(**place, [ranked[batch.len() - 1]]) > 0;
        let parents = Some(ranked.iter().filter(ahead).count()).filter(|count| *count > 0);
        let parents = &ranked[..parents.unwrap_or(usize::MAX).min(batch.len() / 2)];
        let weight = |rank: usize| ((parents.len() as f64 + 0.5) / (rank + 1) as f64).ln();
        let total: f64 = (0..parents.len()).map(weight).sum();
        let points = parents.iter().map(|place| &history.trials()[*place].point);
        let selected: Vec<_> =
            points.enumerate().map(|(rank, point)| (point, weight(rank) / total)).collect();
        self.gaussian.learn(history.encoding(), &selected, rng);
        self.learn_choices(&selected);
        if self.stalls(history, ranked[0]) || self.gaussian.has_converged(history.encoding()) {
            // A run through trials that others chose does not show that the population is too small.
            let own = batch.iter().any(|place| history.owners()[*place] == Some(NAME));
            let population = (self.population << usize::from(own)).min(MAX_POPULATION);
            *self = Self::start(history.encoding(), population, || rng.random_range(0.2..0.8));
        }
    }
}
