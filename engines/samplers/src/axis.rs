//! One parameter as samplers see it: a coordinate in [0, 1], or the index of an unordered choice.

use graven_values::{Range, Value};
use rand::RngExt;

use crate::sampler::Rng;

/// The part of a step by which `max` may fall short of the last one, as 0.3 does of 3 × 0.1.
const STEP_SLACK: f64 = 5e-7;

/// Each value of a discrete axis owns a cell of the unit interval, and is encoded inside it.
pub(crate) struct Axis {
    range: Range,
    scale: Scale,
}

enum Scale {
    /// Any float between the bounds.
    Continuous(Span),
    /// This many cells of equal width, each value at the middle of its own.
    Even(u64),
    /// This many integers from `min`, in cells that narrow as they rise.
    LogInt {
        min: f64,
        levels: u64,
        span: Span,
    },
    Unordered(u64),
}

/// Maps an interval onto [0, 1].
struct Span {
    start: f64,
    width: f64,
    log: bool,
}

impl Span {
    fn new(min: f64, max: f64, log: bool) -> Self {
        let (start, end) = if log { (min.ln(), max.ln()) } else { (min, max) };
        Self { start, width: end - start, log }
    }

    fn coordinate(&self, value: f64) -> f64 {
        let along = if self.log { value.ln() } else { value } - self.start;
        // Adding zero turns -0.0, which has other bits, into 0.0.
        if self.width > 0.0 { (along / self.width).clamp(0.0, 1.0) + 0.0 } else { 0.5 }
    }

    fn value(&self, coordinate: f64) -> f64 {
        let along = self.start + coordinate.clamp(0.0, 1.0) * self.width;
        if self.log { along.exp() } else { along }
    }
}

impl Axis {
    pub fn new(range: &Range) -> Self {
        let scale = match *range {
            Range::Float { min, max, .. } if min == max => Scale::Even(1),
            Range::Float { min, max, log, step: None } => Scale::Continuous(Span::new(min, max, log)),
            Range::Float { min, max, step: Some(step), .. } => {
                Scale::Even(((max - min) / step + STEP_SLACK) as u64 + 1)
            }
            Range::Int { min, max, log: false, step } => Scale::Even(((max - min) / step) as u64 + 1),
            Range::Int { min, max, log: true, .. } => {
                let span = Span::new(min as f64 - 0.5, max as f64 + 0.5, true);
                Scale::LogInt { min: min as f64, levels: (max - min) as u64 + 1, span }
            }
            Range::Choice { ref choices, ordered: true } => Scale::Even(choices.len() as u64),
            Range::Choice { ref choices, ordered: false } => Scale::Unordered(choices.len() as u64),
        };
        Self { range: range.clone(), scale }
    }

    /// The number of choices, if the coordinate is an index among them.
    pub fn choices(&self) -> Option<u64> {
        if let Scale::Unordered(choices) = self.scale { Some(choices) } else { None }
    }

    /// The number of values, unless the axis is continuous.
    pub fn levels(&self) -> Option<u64> {
        match self.scale {
            Scale::Continuous(_) => None,
            Scale::Even(levels) | Scale::LogInt { levels, .. } | Scale::Unordered(levels) => Some(levels),
        }
    }

    /// The coordinate of a discrete axis's value, counted from 0.
    pub fn at_level(&self, level: u64) -> f64 {
        match &self.scale {
            Scale::Continuous(_) | Scale::Unordered(_) => level as f64,
            Scale::Even(levels) => (level as f64 + 0.5) / *levels as f64,
            Scale::LogInt { min, span, .. } => span.coordinate(min + level as f64),
        }
    }

    fn level_at(&self, coordinate: f64) -> u64 {
        let level = match &self.scale {
            Scale::Continuous(_) | Scale::Unordered(_) => coordinate,
            Scale::Even(levels) => coordinate * *levels as f64,
            Scale::LogInt { min, span, .. } => span.value(coordinate).round() - min,
        };
        (level as u64).min(self.levels().unwrap_or(1) - 1)
    }

    /// The distance between neighbouring values near a coordinate: 0 if the axis is continuous.
    pub fn spacing(&self, coordinate: f64) -> f64 {
        let level = self.level_at(coordinate).max(1);
        if self.levels() > Some(1) { self.at_level(level) - self.at_level(level - 1) } else { 0.0 }
    }

    /// Uniform over the axis.
    pub fn draw(&self, rng: &mut Rng) -> f64 {
        rng.random::<f64>() * self.choices().unwrap_or(1) as f64
    }

    /// The coordinate of the value that any number, even one out of bounds, stands for.
    pub fn snap(&self, coordinate: f64) -> f64 {
        let coordinate = if coordinate.is_nan() { 0.5 } else { coordinate };
        match &self.scale {
            Scale::Continuous(span) => span.coordinate(self.float_at(span, coordinate)),
            _ => self.at_level(self.level_at(coordinate)),
        }
    }

    /// The coordinate at this signed distance from another: on a discrete axis, at least a step away.
    pub fn moved(&self, coordinate: f64, distance: f64) -> f64 {
        let Some(levels) = self.levels() else { return self.snap(coordinate + distance) };
        let (from, to) = (self.level_at(coordinate), self.level_at(coordinate + distance));
        let level = if distance < 0.0 { to.min(from.saturating_sub(1)) } else { to.max(from + 1) };
        self.at_level(level.min(levels - 1))
    }

    /// The value of a numeric range that is nearest to any number.
    pub fn nearest(&self, number: f64) -> Value {
        let (min, step) = match self.range {
            Range::Float { min, max, step: None, .. } => return Value::Float(number.clamp(min, max)),
            Range::Float { min, step: Some(step), .. } => (min, step),
            Range::Int { min, step, .. } => (min as f64, step as f64),
            Range::Choice { .. } => unreachable!("choices are not numeric"),
        };
        let level = ((number - min) / step).round() as u64;
        self.decode(self.at_level(level.min(self.levels().unwrap_or(1) - 1)))
    }

    /// `None` if the range does not hold the value.
    pub fn encode(&self, value: &Value) -> Option<f64> {
        let level = match (&self.range, self.range.admit(value)?, &self.scale) {
            (_, value, Scale::Continuous(span)) => return Some(span.coordinate(value.number()?)),
            (Range::Choice { choices, .. }, value, _) => choices.iter().position(|one| *one == value)? as u64,
            (Range::Int { min, step, .. }, Value::Int(value), _) => ((value - min) / step) as u64,
            (Range::Float { min, step: Some(step), .. }, Value::Float(value), _) => {
                ((value - min) / step).round() as u64
            }
            _ => 0,
        };
        (Some(level) < self.levels()).then(|| self.at_level(level))
    }

    pub fn decode(&self, coordinate: f64) -> Value {
        let level = self.level_at(coordinate);
        match (&self.range, &self.scale) {
            (_, Scale::Continuous(span)) => Value::Float(self.float_at(span, coordinate)),
            (Range::Choice { choices, .. }, _) => choices[level as usize].clone(),
            (Range::Int { min, step, .. }, _) => Value::Int(min + level as i64 * step),
            (&Range::Float { min, max, step, .. }, _) => {
                Value::Float(step.map_or(min, |step| stepped(min, step, level as f64).clamp(min, max)))
            }
        }
    }

    /// Rounding can leave a span's value just outside the bounds, or just short of them.
    fn float_at(&self, span: &Span, coordinate: f64) -> f64 {
        let Range::Float { min, max, .. } = self.range else { unreachable!("only floats are continuous") };
        match coordinate {
            ..=0.0 => min,
            1.0.. => max,
            _ => span.value(coordinate).clamp(min, max),
        }
    }
}

/// The value as the user would write it: three steps of 0.1 make 0.3, not 0.30000000000000004.
pub(crate) fn stepped(min: f64, step: f64, steps: f64) -> f64 {
    let decimals = |number: f64| number.to_string().split_once('.').map_or(0, |(_, after)| after.len());
    let written = format!("{:.*}", decimals(min).max(decimals(step)), min + steps * step);
    written.parse::<f64>().expect("a float reads back") + 0.0
}

/// Rounded to this many significant digits.
pub(crate) fn tidy(number: f64, digits: usize) -> f64 {
    format!("{:.*e}", digits - 1, number).parse::<f64>().expect("a float reads back") + 0.0
}
