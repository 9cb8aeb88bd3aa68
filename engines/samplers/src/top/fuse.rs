//! The score-weighted average of the best trials.

use graven_values::{CANDIDATE, Parameter, Params, Range, Result, Space, Value};

use super::{Scored, usable};
use crate::axis::{Axis, tidy};

/// The weight of the worst trial, where the best has 1.
const LEAST_WEIGHT: f64 = 0.25;

/// A point of the space: numbers are averaged, on a log scale where the range has one, and choices are
/// voted on. `top` is best first, which settles a tied vote.
pub fn fuse(space: &Space, top: &[Scored]) -> Result<Params> {
    let top = usable(top)?;
    let weights = weights(&top);
    let mut point = Params::new();
    for parameter in space.parameters() {
        if parameter.applies(&point) {
            let votes = top.iter().zip(&weights);
            let votes = votes.filter_map(|(trial, weight)| Some((value(parameter, &point, trial)?, *weight)));
            point.insert(parameter.name.clone(), blend(&parameter.range, &votes.collect::<Vec<_>>()));
        }
    }
    Ok(point)
}

/// They fall in a line with the loss, so no shift or scale of the losses changes them.
fn weights(top: &[&Scored]) -> Vec<f64> {
    // Halved, so that no difference overflows.
    let losses = || top.iter().map(|trial| trial.loss / 2.0);
    let (best, worst) = (losses().fold(f64::MAX, f64::min), losses().fold(f64::MIN, f64::max));
    let behind = |loss: f64| if worst > best { (loss - best) / (worst - best) } else { 0.0 };
    losses().map(|loss| 1.0 - (1.0 - LEAST_WEIGHT) * behind(loss)).collect()
}

/// For a parameter of the winning candidate, a trial of another candidate gives its namesake.
fn value<'a>(parameter: &Parameter, point: &Params, trial: &'a Scored) -> Option<&'a Value> {
    trial.params.get(&parameter.name).or_else(|| {
        let name = parameter.name.strip_prefix(&format!("{}.", point.get(CANDIDATE)?))?;
        trial.params.get(&format!("{}.{name}", trial.params.get(CANDIDATE)?))
    })
}

/// With no vote that can be counted, the middle of the range, or the first of unordered choices.
fn blend(range: &Range, votes: &[(&Value, f64)]) -> Value {
    let axis = Axis::new(range);
    let blended = match *range {
        Range::Choice { ordered: false, .. } => elect(range, votes),
        Range::Choice { .. } => {
            let ranks = votes.iter().filter_map(|(value, weight)| Some((axis.encode(value)?, *weight)));
            mean(ranks.collect(), false).map(|rank| axis.decode(rank))
        }
        Range::Float { log, .. } | Range::Int { log, .. } => {
            let numbers = votes.iter().filter_map(|(value, weight)| Some((value.number()?, *weight)));
            // A log scale has no place for 0, so it stands at the foot of the range.
            let least = axis.decode(0.0).number().expect("the range is numeric");
            let placed = numbers.map(|(at, weight)| (if log && at <= 0.0 { least } else { at }, weight));
            mean(placed.collect(), log).map(|number| axis.nearest(number))
        }
    };
    blended.unwrap_or_else(|| axis.decode(0.5))
}

fn elect(range: &Range, votes: &[(&Value, f64)]) -> Option<Value> {
    let mut tally: Vec<(Value, f64)> = Vec::new();
    for (choice, weight) in votes.iter().filter_map(|(value, weight)| Some((range.admit(value)?, *weight))) {
        match tally.iter_mut().find(|(other, _)| *other == choice) {
            Some((_, total)) => *total += weight,
            None => tally.push((choice, weight)),
        }
    }
    tally.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(choice, _)| choice)
}

/// Never outside the numbers, so equal ones give exactly their value.
fn mean(numbers: Vec<(f64, f64)>, log: bool) -> Option<f64> {
    let each = || numbers.iter().map(|(number, _)| *number);
    let (least, most) = (each().reduce(f64::min)?, each().reduce(f64::max)?);
    let total: f64 = numbers.iter().map(|(_, weight)| weight).sum();
    let parts = numbers.iter().map(|&(at, weight)| weight / total * if log { at.ln() } else { at });
    let mean: f64 = parts.sum();
    Some(tidy(if log { mean.exp() } else { mean }, 12).clamp(least, most))
}
