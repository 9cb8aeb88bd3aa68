//! Finds a point that no trial has had, or shows that there is none.

use rand::RngExt;

use crate::axis::Axis;
use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

/// After this many draws in a row were repeats, the space is finite and nearly spent.
const DRAWS: usize = 32;

pub(crate) fn untried(history: &History, rng: &mut Rng) -> Option<Point> {
    let drawn = (0..DRAWS).map(|_| history.encoding().draw(rng)).find(|point| !history.has_tried(point));
    drawn.or_else(|| walk(history, rng))
}

/// Counts through the space like an odometer, from a random start on each axis. Every point passed
/// over is a trial's, so the work grows with the history and not with the space.
fn walk(history: &History, rng: &mut Rng) -> Option<Point> {
    let encoding = history.encoding();
    let wheels: Vec<_> = encoding.axes().iter().map(|axis| Wheel::new(axis, history, rng)).collect();
    let (mut turns, mut active) = (vec![0; wheels.len()], Vec::new());
    loop {
        active.clear();
        let point = encoding.point(|index, axis| {
            active.push(index);
            wheels[index].coordinate(axis, turns[index])
        });
        if !history.has_tried(&point) {
            return Some(point);
        }
        let &last = active.iter().rfind(|&&index| turns[index] + 1 < wheels[index].stops)?;
        turns[last] += 1;
        turns[last + 1..].fill(0);
    }
}

/// The values of one axis, in a circle.
struct Wheel {
    stops: u64,
    start: u64,
    /// For a continuous axis, which comes into this if it is seldom active or holds very few floats.
    sampled: Vec<f64>,
}

impl Wheel {
    fn new(axis: &Axis, history: &History, rng: &mut Rng) -> Self {
        let mut sampled = Vec::new();
        if axis.levels().is_none() {
            let parts = 2 * history.trials().len() + 1;
            sampled.extend((0..=parts).map(|part| axis.snap(part as f64 / parts as f64)));
            sampled.dedup();
        }
        let stops = axis.levels().unwrap_or(sampled.len() as u64);
        Self { stops, start: rng.random_range(0..stops), sampled }
    }

    fn coordinate(&self, axis: &Axis, turn: u64) -> f64 {
        let stop = (self.start + turn) % self.stops;
        self.sampled.get(stop as usize).copied().unwrap_or_else(|| axis.at_level(stop))
    }
}
