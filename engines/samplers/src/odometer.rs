//! Counts through every combination of some values for each axis, conditions included.

use rand::RngExt;

use crate::axis::Axis;
use crate::encoding::{Encoding, Point};
use crate::history::History;
use crate::sampler::Rng;

pub(crate) struct Odometer {
    wheels: Vec<Wheel>,
    turns: Vec<u64>,
}

impl Odometer {
    /// Each axis starts at a random value. One for which `parts` has a number keeps only the values
    /// that cut it into so many; a continuous axis needs one.
    pub fn new(encoding: &Encoding, parts: impl Fn(&Axis) -> Option<u64>, rng: &mut Rng) -> Self {
        let wheels: Vec<_> = encoding.axes().iter().map(|axis| Wheel::new(axis, parts(axis), rng)).collect();
        Self { turns: vec![0; wheels.len()], wheels }
    }

    /// Turns until it shows a point that no trial has had, and stays there. Every point passed over is
    /// a trial's, so the work grows with the history and not with the space.
    pub fn untried(&mut self, history: &History) -> Option<Point> {
        let (Self { wheels, turns }, mut active) = (self, Vec::new());
        loop {
            active.clear();
            let point = history.encoding().point(|index, axis| {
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
}

/// The values of one axis, in a circle.
struct Wheel {
    stops: u64,
    start: u64,
    /// Empty if the wheel has every value of a discrete axis.
    cuts: Vec<f64>,
}

impl Wheel {
    fn new(axis: &Axis, parts: Option<u64>, rng: &mut Rng) -> Self {
        let mut cuts = Vec::new();
        if let Some(parts) = parts {
            cuts.extend((0..=parts).map(|part| axis.snap(part as f64 / parts as f64)));
            cuts.dedup();
        }
        let stops = axis.levels().filter(|_| cuts.is_empty()).unwrap_or(cuts.len() as u64);
        Self { stops, start: rng.random_range(0..stops), cuts }
    }

    fn coordinate(&self, axis: &Axis, turn: u64) -> f64 {
        let stop = (self.start + turn) % self.stops;
        self.cuts.get(stop as usize).copied().unwrap_or_else(|| axis.at_level(stop))
    }
}
