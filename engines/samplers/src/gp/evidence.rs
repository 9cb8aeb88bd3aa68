//! The trials that a model learns from, each with one loss.

use super::sites::distance;
use crate::encoding::Point;
use crate::history::{History, Outcome};

/// Losses further than this many typical gaps from the best are all alike.
const FURTHEST: f64 = 1e9;

pub(super) struct Evidence<'a> {
    /// Oldest first.
    pub points: Vec<&'a Point>,
    /// The best is 0, and a typical one 1.
    pub losses: Vec<f64>,
}

impl<'a> Evidence<'a> {
    /// Of a long study, the trials nearest to the best. `None` if nothing tells them apart.
    pub fn new(history: &'a History, most: usize) -> Option<Self> {
        let mut ended = losses(history);
        if ended.len() > most {
            let &(best, _) = ended.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
            let mut near: Vec<_> = ended.iter().map(|(point, _)| distance(point, best)).zip(0..).collect();
            near.select_nth_unstable_by(most, |a: &(f64, usize), b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            near[..most].sort_unstable_by_key(|(_, place)| *place);
            ended = near[..most].iter().map(|(_, place)| ended[*place]).collect();
        }
        let (points, losses): (Vec<_>, Vec<_>) = ended.into_iter().unzip();
        let best = losses.iter().copied().reduce(f64::min)?;
        let gap = median(losses.iter().map(|loss| loss - best).filter(|gap| *gap > 0.0).collect())?;
        Some(Self { points, losses: losses.iter().map(|loss| ((loss - best) / gap).min(FURTHEST)).collect() })
    }
}

/// A failure counts as the worst result. A pruned trial's value is from part of the way, so it counts as
/// no better than a middling one. Losses are halved, so that no difference overflows.
fn losses(history: &History) -> Vec<(&Point, f64)> {
    let ended = || history.trials().iter().filter_map(|trial| Some((&trial.point, trial.outcome.as_ref()?)));
    let completed = |outcome: &Outcome| {
        if let Outcome::Completed(losses) = outcome { Some(losses[0] / 2.0) } else { None }
    };
    let middling =
        median(ended().filter_map(|(_, outcome)| completed(outcome)).collect()).unwrap_or(f64::MIN);
    let known = |outcome: &Outcome| match outcome {
        Outcome::Pruned(Some(loss)) => Some(middling.max(loss / 2.0)),
        _ => completed(outcome),
    };
    let worst = ended().filter_map(|(_, outcome)| known(outcome)).reduce(f64::max).unwrap_or(0.0);
    ended().map(|(point, outcome)| (point, known(outcome).unwrap_or(worst))).collect()
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
