//! Looks for the most promising point in a region: among random ones, and then uphill from the best.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::descent::Descent;
use super::model::Model;
use super::sites::{distance, site};
use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

pub(super) struct Search<'a> {
    pub history: &'a History,
    pub model: &'a Model,
    /// Good trials, best first.
    pub leaders: Vec<&'a Point>,
    pub running: Vec<&'a Point>,
    /// For each numeric axis.
    pub region: Vec<(f64, f64)>,
    pub room: f64,
}

type Candidate = (f64, Point);

impl Search<'_> {
    /// `None` if every point that it met was taken.
    pub fn best(&self, rng: &mut Rng) -> Option<Point> {
        let mut drawn: Vec<_> = (0..100).filter_map(|index| self.judge(self.draw(index, rng))).collect();
        drawn.sort_by(|a, b| b.0.total_cmp(&a.0));
        drawn.truncate(3);
        let climbed = drawn.into_iter().map(|start| self.climb(start, rng));
        climbed.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    fn judge(&self, point: Point) -> Option<Candidate> {
        let crowded = self.running.iter().any(|other| distance(&point, other) < self.room * self.room);
        let promise =
            (!crowded && !self.history.has_tried(&point)).then(|| self.model.promise(&site(&point)));
        promise.filter(|promise| promise.is_finite()).map(|promise| (promise, point))
    }

    /// In turn: anywhere, a leader with a few parameters drawn anew, and two leaders jogged.
    fn draw(&self, index: usize, rng: &mut Rng) -> Point {
        let leader = self.leaders[(rng.random::<f64>().powi(3) * self.leaders.len() as f64) as usize];
        let few = (1.5 / self.region.len() as f64).min(0.5);
        let (redrawn, jog) = match index % 4 {
            0 => (1.0, 0.0),
            1 => (few, 0.0),
            _ => (few / 4.0, 0.3 * 0.03f64.powf(rng.random())),
        };
        self.history.encoding().point(|index, axis| {
            let (at, (low, high)) = (leader.coordinates()[index], self.region[index]);
            match (axis.choices(), at.is_nan() || rng.random_bool(redrawn)) {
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
        let keep = |best: Candidate, point| self.judge(point).filter(|new| new.0 > best.0).unwrap_or(best);
        let top = self.slide(&start.1);
        let mut best = keep(start, top);
        let axes = self.history.encoding().axes();
        let discrete: Vec<_> = (0..axes.len()).filter(|index| axes[*index].levels() > Some(1)).collect();
        for turn in 0..(4 * discrete.len()).min(32) {
            let neighbour = self.step(&best.1, discrete[turn % discrete.len()], rng);
            best = keep(best, neighbour);
        }
        best
    }

    /// Follows the gradient along the numeric axes.
    fn slide(&self, from: &Point) -> Point {
        let (encoding, start) = (self.history.encoding(), site(from));
        let bounds = encoding.axes().iter().enumerate().map(|(index, axis)| {
            let (low, high) = self.region[index];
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
            let (promise, slopes) = self.model.promise_and_slope(site);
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
