//! SMAC (Hutter et al., 2011): a random forest models the loss, and a local search looks for the point
//! with the highest expected improvement. The forest learns from a bounded sample of the trials, so a
//! suggestion takes no longer as a study grows.

mod model;
pub(crate) mod tree;

use graven_values::Result;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use crate::encoding::{Encoding, Point};
use crate::history::History;
use crate::sampler::{Proposal, Rng, Sampler};
use crate::untried::first_safe;
use model::Model;

pub(crate) const NAME: &str = "forest";

/// Trials are random until this many have ended,
const STARTUP_TRIALS: usize = 8;
/// and this share of the later ones, since a forest is too sure of places where it has seen little.
const RANDOM_SHARE: f64 = 0.1;
/// Local searches start from this many of the best trials, and from the best of some random points.
const STARTS: usize = 4;
const RANDOM_POINTS: usize = 32;
const MOVES: usize = 32;
/// The deviation of a move lies between these, evenly on a log scale.
const REACH: (f64, f64) = (0.01, 0.3);

pub(crate) struct Forest;

impl Sampler for Forest {
    fn propose(&mut self, history: &History, rng: &mut Rng) -> Result<Option<Proposal>> {
        if history.ended() < STARTUP_TRIALS || rng.random_bool(RANDOM_SHARE) {
            return Ok(None);
        }
        let (model, encoding) = (Model::fit(history, rng), history.encoding());
        let scored = |point: Point| (model.expected_improvement(&point), point);
        let drawn = (0..RANDOM_POINTS).map(|_| scored(encoding.draw(rng))).max_by(|a, b| a.0.total_cmp(&b.0));
        let leaders = model.leaders().take(STARTS).map(|place| (0.0, history.trials()[place].point.clone()));
        let mut candidates = Vec::new();
        for mut here in leaders.chain(drawn) {
            for _ in 0..MOVES {
                let there = scored(neighbour(encoding, &here.1, rng));
                if there.0 > here.0 {
                    here = there.clone();
                }
                candidates.push(there);
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let point = first_safe(history, candidates.into_iter().map(|(_, point)| point));
        Ok(point.map(|point| Proposal { point, by: NAME }))
    }
}

/// Differs in one parameter, and in those that this brings in.
fn neighbour(encoding: &Encoding, point: &Point, rng: &mut Rng) -> Point {
    let from = point.coordinates();
    let active: Vec<_> = (0..from.len()).filter(|index| !from[*index].is_nan()).collect();
    let changed = active.choose(rng).copied();
    encoding.point(|index, axis| match from[index] {
        at if !at.is_nan() && Some(index) != changed => at,
        at if at.is_nan() || axis.choices().is_some() => axis.draw(rng),
        at => {
            let reach = REACH.0 * (REACH.1 / REACH.0).powf(rng.random());
            axis.moved(at, reach * rng.sample::<f64, _>(StandardNormal))
        }
    })
}
