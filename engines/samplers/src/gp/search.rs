//! Looks for the most promising point in a scope: among random ones, and then uphill from the best of those.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::descent::Descent;
use super::model::Model;
use super::scope::Scope;
use super::sites::{site, squared_distance};
use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

const DRAWS: usize = 240;
const CLIMBS: usize = 4;
/// A climb ends with this many moves for each discrete axis, up to `MOST_STEPS`.
const STEPS: usize = 4;
const MOST_STEPS: usize = 32;
/// No point is this near a running trial, however sure the model is of the place.
const ROOM: f64 = 0.02;

pub(super) struct Search<'a> {
    pub history: &'a History,
    pub model: &'a Model,
    pub scope: Scope<'a>,
    pub running: Vec<&'a Point>,
}

struct Candidate {
    promise: f64,
    point: Point,
}

impl Search<'_> {
    /// `None` if every point that it met was taken.
    pub fn best(&self, rng: &mut Rng) -> Option<Point> {
        let mut drawn: Vec<_> = (0..DRAWS).filter_map(|turn| self.judge(self.draw(turn, rng))).collect();
        drawn.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        let climbed = drawn.into_iter().take(CLIMBS).map(|start| self.climb(start, rng));
        climbed.max_by(|a, b| a.promise.total_cmp(&b.promise)).map(|best| best.point)
    }

    fn judge(&self, point: Point) -> Option<Candidate> {
        let crowded = self.running.iter().any(|other| squared_distance(&point, other) < ROOM * ROOM);
        let open = !crowded && self.scope.allows(&point) && !self.history.has_tried(&point);
        let promise = open.then(|| self.model.promise(&site(&point)))?;
        promise.is_finite().then_some(Candidate { promise, point })
    }

    /// In turn: anywhere, a leader with a few parameters drawn anew, and twice a leader jogged.
    fn draw(&self, turn: usize, rng: &mut Rng) -> Point {
        let Scope { leaders, bounds, .. } = &self.scope;
        let leader = leaders[(rng.random::<f64>().powi(3) * leaders.len() as f64) as usize];
        let few = (1.5 / bounds.len() as f64).min(0.5);
        let (anew, jog) = match turn % 4 {
            0 => (1.0, 0.0),
            1 => (few, 0.0),
            _ => (few / 4.0, 0.3 * 0.03f64.powf(rng.random())),
        };
        self.history.encoding().point(|index, axis| {
            let (at, (low, high)) = (leader.coordinates()[index], bounds[index]);
            match (axis.choices(), at.is_nan() || rng.random_bool(anew)) {
                (Some(_), true) => axis.draw(rng),
                (Some(_), false) => at,
                (None, true) => low + (high - low) * rng.random::<f64>(),
                (None, false) => {
                    (at + jog * (high - low) * rng.sample::<f64, _>(StandardNormal)).clamp(low, high)
                }
            }
        })
    }

    fn climb(&self, start: Candidate, rng: &mut Rng) -> Candidate {
        let better = |best: Candidate, point| {
            self.judge(point).filter(|new| new.promise > best.promise).unwrap_or(best)
        };
        let top = self.slide(&start.point);
        let mut best = better(start, top);
        let axes = self.history.encoding().axes();
        let discrete: Vec<_> = (0..axes.len()).filter(|index| axes[*index].levels() > Some(1)).collect();
        for &along in discrete.iter().cycle().take((STEPS * discrete.len()).min(MOST_STEPS)) {
            let neighbour = self.step(&best.point, along, rng);
            best = better(best, neighbour);
        }
        best
    }

    /// Follows the gradient along the numeric axes, as if they were all continuous.
    fn slide(&self, from: &Point) -> Point {
        let (encoding, start) = (self.history.encoding(), site(from));
        let bounds = encoding.axes().iter().enumerate().map(|(index, axis)| {
            let (low, high) = self.scope.bounds[index];
            let fixed = axis.choices().is_some() || from.coordinates()[index].is_nan();
            if fixed { (start[index], start[index]) } else { (low - 0.5, high - 0.5) }
        });
        let descent = Descent {
            bounds: &bounds.collect::<Vec<_>>(),
            first_step: 0.03,
            evaluations: 25,
            tolerance: 1e-3,
        };
        let top = descent.minimize(start, |site| {
            let (promise, slopes) = self.model.promise_and_slopes(site);
            (-promise, slopes.iter().map(|slope| -slope).collect())
        });
        encoding.point(|index, _| top[index] + 0.5)
    }

    /// Changes one discrete parameter.
    fn step(&self, from: &Point, along: usize, rng: &mut Rng) -> Point {
        self.history.encoding().point(|index, axis| match from.coordinates()[index] {
            at if at.is_nan() || (index == along && axis.choices().is_some()) => axis.draw(rng),
            at if index == along => at + axis.spacing(at) * if rng.random() { 1.0 } else { -1.0 },
            at => at,
        })
    }
}
