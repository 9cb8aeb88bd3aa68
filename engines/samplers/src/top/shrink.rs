//! Narrows a space around its best trials.

use graven_values::{Parameter, Range, Result, Space, Value};

use super::edit::with_ranges;
use super::{Scored, rounded, usable, values};
use crate::axis::Axis;

/// The margin on each side is this part of the trials' spread,
const SPREAD_MARGIN: f64 = 0.25;
/// but at least this part of the old range, and at least a step.
const LEAST_MARGIN: f64 = 0.05;

/// Every top trial that fitted still fits. A range in which no top trial lies stays as it is.
pub fn shrink(space: &Space, top: &[Scored]) -> Result<Space> {
    let top = usable(top)?;
    with_ranges(space, |parameter| narrowed(parameter, &top))
}

fn narrowed(parameter: &Parameter, top: &[&Scored]) -> Range {
    let (mut range, axis) = (parameter.range.clone(), Axis::new(&parameter.range));
    let held: Vec<_> = values(parameter, top).filter_map(|value| range.admit(value)).collect();
    let coordinates = || held.iter().filter_map(|value| axis.encode(value));
    let Some((low, high)) = coordinates().reduce(f64::min).zip(coordinates().reduce(f64::max)) else {
        return range;
    };
    let margin = (SPREAD_MARGIN * (high - low)).max(LEAST_MARGIN);
    let ends = [axis.moved(low, -margin), axis.moved(high, margin)].map(|end| axis.decode(end));
    match (&mut range, ends) {
        (Range::Choice { choices, .. }, _) => choices.retain(|choice| held.contains(choice)),
        (Range::Int { min, max, .. }, [Value::Int(low), Value::Int(high)]) => (*min, *max) = (low, high),
        (Range::Float { min, max, step, .. }, [Value::Float(low), Value::Float(high)]) => {
            let numbers = || held.iter().filter_map(Value::number);
            let (least, most) = (numbers().fold(*max, f64::min), numbers().fold(*min, f64::max));
            let (low, high) =
                if step.is_none() { (rounded(low, least), rounded(high, most)) } else { (low, high) };
            let ends = (low.clamp(*min, least), high.clamp(most, *max));
            if ends.0 < ends.1 {
                (*min, *max) = ends;
            }
        }
        _ => unreachable!("an axis decodes to its range's type"),
    }
    range
}
