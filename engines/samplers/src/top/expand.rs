//! Widens the bounds that the best trials crowd.

use graven_values::{MAX_INT, Parameter, Range, Result, Space, Value};

use super::edit::with_ranges;
use super::{Scored, rounded, usable, values};
use crate::axis::{Axis, stepped, tidy};

/// A trial is at a bound if it is within this part of the range from it, or beyond it.
const NEAR: f64 = 0.1;
/// A crowded bound moves out by this part of the range.
const GROWTH: f64 = 0.5;

/// Every trial that fitted still fits. If no bound is crowded, the space is the same.
pub fn expand(space: &Space, top: &[Scored]) -> Result<Space> {
    let top = usable(top)?;
    with_ranges(space, |parameter| widened(parameter, &top))
}

fn widened(parameter: &Parameter, top: &[&Scored]) -> Range {
    let mut range = parameter.range.clone();
    let old = match range {
        Range::Float { min, max, log, step } => Bounds { min, max, log, step, whole: false },
        Range::Int { min, max, log, step } => {
            Bounds { min: min as f64, max: max as f64, log, step: Some(step as f64), whole: true }
        }
        Range::Choice { .. } => return range,
    };
    let axis = Axis::new(&range);
    let places: Vec<_> =
        values(parameter, top).filter_map(Value::number).map(|at| axis.encode(&axis.nearest(at))).collect();
    // By half of the trials, so that chance seldom does it.
    let crowded = |end: f64| {
        let near = places.iter().flatten().filter(|place| (*place - axis.snap(end)).abs() <= NEAR).count();
        axis.levels() != Some(1) && near > 0 && 2 * near >= places.len()
    };
    let low = if crowded(0.0) { old.moved(old.min, -1.0) } else { old.min };
    let high = if crowded(1.0) { old.moved(old.max, 1.0) } else { old.max };
    match &mut range {
        Range::Float { min, max, .. } => (*min, *max) = (low, high),
        Range::Int { min, max, .. } => (*min, *max) = (low as i64, high as i64),
        Range::Choice { .. } => {}
    }
    // A range that is already as wide as floats allow stays as it is.
    let valid = Space::new(vec![Parameter::new(&parameter.name, range.clone())]).is_ok();
    if valid { range } else { parameter.range.clone() }
}

struct Bounds {
    min: f64,
    max: f64,
    log: bool,
    step: Option<f64>,
    whole: bool,
}

impl Bounds {
    /// What the bounds say of the parameter: a count, a fraction, or a number that keeps its sign.
    /// One that stops short of 0 or 1 may be invalid there, so it goes only part of the way.
    fn limits(&self) -> (f64, f64) {
        let Self { min, max, whole, .. } = *self;
        let most = if whole { MAX_INT as f64 } else { f64::MAX };
        let floor = match min {
            1.0.. if whole => 1.0,
            0.0.. if self.log => f64::MIN_POSITIVE,
            0.0.. => tidy(min / 10.0, 15),
            _ => -most,
        };
        let ceiling = match max {
            ..=0.0 => tidy(max / 10.0, 15),
            ..=1.0 if min >= 0.0 => tidy(1.0 - (1.0 - max) / 10.0, 15),
            _ => most,
        };
        (floor, ceiling)
    }

    /// `way` is -1 for the lower bound and 1 for the upper.
    fn moved(&self, bound: f64, way: f64) -> f64 {
        let Self { min, max, .. } = *self;
        let wanted = if self.log {
            bound * (way * GROWTH * (max.ln() - min.ln())).exp()
        } else {
            bound + way * GROWTH * (max - min)
        };
        let (wanted, (floor, ceiling)) = (rounded(wanted, bound), self.limits());
        let moved = match self.step {
            None => wanted.max(floor).min(ceiling),
            // At least a step and at most to the limit, counted from `min` so that the grid stays.
            Some(step) => {
                let steps = |to: f64| way * (to - min) / step;
                let limit = if way < 0.0 { floor } else { ceiling };
                let outward = (steps(wanted) - 1e-6).ceil().max((steps(bound) + 1e-6).floor() + 1.0);
                stepped(min, step, way * outward.min((steps(limit) + 1e-6).floor()))
            }
        };
        if way < 0.0 { moved.min(bound) } else { moved.max(bound) }
    }
}
