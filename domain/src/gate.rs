//! The conditions that a model must meet, such as `accuracy >= 0.9` or
//! `accuracy >= current.accuracy - 0.005`.

use std::fmt;
use std::str::FromStr;

use graven_values::{Error, Real, Result, serde_as_text};
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::metric::Metrics;

/// An evaluation reports the scores of the model in use under this prefix.
pub const CURRENT: &str = "current.";

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub metric: String,
    pub comparison: Comparison,
    /// The metric of the model in use that `number` is added to, if any.
    pub current: Option<String>,
    pub number: f64,
}

/// Longer signs come first, so that `>=` is not read as `>`.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter, strum::IntoStaticStr)]
pub enum Comparison {
    #[strum(serialize = ">=")]
    AtLeast,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = "==")]
    Equal,
    #[strum(serialize = "!=")]
    Unequal,
    #[strum(serialize = ">")]
    Above,
    #[strum(serialize = "<")]
    Below,
}

/// A condition beside the numbers that decided it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub condition: Condition,
    pub value: Option<Real>,
    pub bound: Option<Real>,
    pub held: bool,
}

/// Whether a gate looks at the model in use.
pub fn compares(gate: &[Condition]) -> bool {
    gate.iter().any(|condition| condition.current.is_some())
}

impl Comparison {
    /// False if either side is NaN.
    pub fn holds(self, value: f64, bound: f64) -> bool {
        value.partial_cmp(&bound).is_some_and(|order| match self {
            Self::AtLeast => order.is_ge(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Above => order.is_gt(),
            Self::Below => order.is_lt(),
        })
    }

    /// Splits `a >= b` at its first sign.
    pub fn split(text: &str) -> Option<(&str, Self, &str)> {
        let (left, rest) = text.split_at(text.find(['<', '>', '=', '!'])?);
        Self::iter().find_map(|sign| Some((left.trim(), sign, rest.strip_prefix(<&str>::from(sign))?.trim())))
    }
}

impl Condition {
    /// A metric that is missing or not finite fails. With no model in use yet, a comparison with it holds.
    pub fn check(&self, metrics: &Metrics, has_current: bool) -> Check {
        let value = metrics.get(&self.metric).copied();
        let bound = match &self.current {
            None => Some(Real(self.number)),
            Some(metric) => {
                metrics.get(&format!("{CURRENT}{metric}")).map(|theirs| Real(theirs.0 + self.number))
            }
        };
        let held = match (value, bound) {
            (Some(value), _) if !value.0.is_finite() => false,
            (Some(_), _) if self.current.is_some() && !has_current => true,
            (Some(value), Some(bound)) => self.comparison.holds(value.0, bound.0),
            _ => false,
        };
        Check { condition: self.clone(), value, bound, held }
    }

    fn parse(text: &str) -> Option<Self> {
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        let finite = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let (metric, comparison, bound) = Comparison::split(text).filter(|(metric, ..)| is_name(metric))?;
        let (current, number) = match bound.strip_prefix(CURRENT) {
            None => (None, finite(bound)?),
            Some(rest) => {
                // A name may hold a dash, as top-1 does, so a dash with no space before it needs a fraction after it.
                let offset = rest.match_indices(['+', '-']).find_map(|(at, sign)| {
                    let (name, size) = (&rest[..at], rest[at + 1..].trim());
                    let is_offset = sign == "+" || name.ends_with(' ') || size.contains('.');
                    Some((name.trim(), finite(&format!("{sign}{size}")).filter(|_| is_offset)?))
                });
                let (name, number) = offset.unwrap_or((rest, 0.0));
                (Some(is_name(name).then(|| name.to_owned())?), number)
            }
        };
        Some(Self { metric: metric.to_owned(), comparison, current, number })
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a condition"))
                .hint("write it as 'accuracy >= 0.9' or 'accuracy >= current.accuracy - 0.005'")
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.metric, self.comparison)?;
        match &self.current {
            None => write!(f, "{}", self.number),
            Some(metric) if self.number == 0.0 => write!(f, "{CURRENT}{metric}"),
            Some(metric) if self.number < 0.0 => write!(f, "{CURRENT}{metric} - {}", -self.number),
            Some(metric) => write!(f, "{CURRENT}{metric} + {}", self.number),
        }
    }
}

serde_as_text!(Condition);
