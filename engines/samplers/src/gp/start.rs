//! The trials for which there is no model.

use rand::RngExt;

use super::STARTUP_TRIALS;
use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

const DRAWS: usize = 16;
/// A new point is compared with this many of the latest.
const COMPARED: usize = 64;

/// The first trial takes the middle of every range. Each later one is, of a few random points, the one most
/// unlike the trials so far. `None` if those had all been tried.
pub(super) fn spread_out(history: &History, rng: &mut Rng) -> Option<Point> {
    let trials = history.trials();
    let reach = match trials.len() {
        0 => 0.0,
        1..STARTUP_TRIALS => 0.9,
        _ => 1.0,
    };
    let drawn = (0..DRAWS).map(|_| {
        history.encoding().point(|_, axis| match axis.choices() {
            Some(_) => axis.draw(rng),
            None => 0.5 + reach * (rng.random::<f64>() - 0.5),
        })
    });
    let crowding = |point: &Point| -> f64 {
        trials.iter().rev().take(COMPARED).map(|trial| likeness(point, &trial.point).powi(2)).sum()
    };
    let scored = drawn.filter(|point| !history.has_tried(point)).map(|point| (crowding(&point), point));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
}

/// Summed over axes, so that the points are spread along each, whichever turn out to matter.
fn likeness(a: &Point, b: &Point) -> f64 {
    let gaps = a.coordinates().iter().zip(b.coordinates()).map(|(a, b)| a - b);
    gaps.filter(|gap| !gap.is_nan()).map(|gap| 1.0 / (1.0 + 64.0 * gap * gap)).sum()
}
