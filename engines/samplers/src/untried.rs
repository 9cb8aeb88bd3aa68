//! Finds a point that no trial has had, or shows that there is none.

use crate::axis::Axis;
use crate::encoding::Point;
use crate::history::{History, Outcome, Trial};
use crate::odometer::Odometer;
use crate::sampler::Rng;

/// After this many draws in a row were repeats, what they come from is nearly spent.
const DRAWS: usize = 32;
/// How many of the latest trials can warn of a failure.
const LATEST: usize = 128;
/// A point is beside a failure unless that is this many times as far as another trial, in squares.
const CAUTION: f64 = 2.0;

pub(crate) fn untried(history: &History, rng: &mut Rng) -> Option<Point> {
    let drawn = (0..DRAWS).map(|_| history.encoding().draw(rng)).find(|point| !history.has_tried(point));
    // A continuous axis comes into this if it is seldom active, or holds very few floats.
    let parts = |axis: &Axis| axis.levels().is_none().then_some(2 * history.trials().len() as u64 + 1);
    drawn.or_else(|| Odometer::new(history.encoding(), parts, rng).untried(history))
}

/// Of the first untried candidates, the first that is not beside a failure, or else the very first.
pub(crate) fn first_safe(history: &History, candidates: impl Iterator<Item = Point>) -> Option<Point> {
    let mut fresh = candidates.filter(|point| !history.has_tried(point)).take(DRAWS);
    let first = fresh.next()?;
    if !beside_failure(history, &first) {
        return Some(first);
    }
    fresh.find(|point| !beside_failure(history, point)).or(Some(first))
}

pub(crate) fn safe_draw(history: &History, draw: impl FnMut() -> Point) -> Option<Point> {
    first_safe(history, std::iter::repeat_with(draw).take(DRAWS))
}

fn beside_failure(history: &History, point: &Point) -> bool {
    let distance = |trial: &Trial| {
        let gaps = trial.point.coordinates().iter().zip(point.coordinates()).map(|(a, b)| (a - b).powi(2));
        // All other choices are equally far, and an axis that either lacks does not count.
        gaps.filter(|gap| !gap.is_nan()).map(|gap| gap.min(1.0)).sum::<f64>()
    };
    let nearest = |failed: bool| {
        let ended = history.trials().iter().rev().take(LATEST).filter(|trial| trial.outcome.is_some());
        let alike = ended.filter(|trial| (trial.outcome == Some(Outcome::Failed)) == failed);
        alike.map(distance).reduce(f64::min)
    };
    nearest(true).is_some_and(|failure| nearest(false).is_none_or(|other| failure < CAUTION * other))
}
