//! The trials before there is a model.

use rand::RngExt;

use crate::encoding::Point;
use crate::history::History;
use crate::sampler::Rng;

/// The middle of the space, and then of a few random points the one that is most unlike the trials so far.
pub(super) fn spread_out(history: &History, rng: &mut Rng) -> Option<Point> {
    let (encoding, trials) = (history.encoding(), history.trials());
    let reach = if trials.is_empty() { 0.0 } else { 0.9 };
    let latest = &trials[trials.len().saturating_sub(64)..];
    let drawn = (0..16).map(|_| {
        encoding.point(|_, axis| match axis.choices() {
            Some(_) => axis.draw(rng),
            None => 0.5 + reach * (rng.random::<f64>() - 0.5),
        })
    });
    // Sharing a value on any axis counts too (Joseph et al., "Maximum projection designs", 2015).
    let crowding = |point: &Point| {
        let nearness = |other: &Point| {
            let gaps = point.coordinates().iter().zip(other.coordinates()).map(|(a, b)| (a - b).abs());
            gaps.filter(|gap| !gap.is_nan()).map(|gap| 1.0 / (1.0 + (gap * 8.0).powi(2))).sum::<f64>()
        };
        latest.iter().map(|trial| nearness(&trial.point).powi(2)).sum::<f64>()
    };
    let scored = drawn.filter(|point| !history.has_tried(point)).map(|point| (crowding(&point), point));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
}
