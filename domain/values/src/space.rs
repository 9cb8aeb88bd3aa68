//! A search space: which parameters there are, what each may be, and when each applies.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Params, Result, Value};

const MAX_PARAMETERS: usize = 1_000;
const MAX_CHOICES: usize = 10_000;
/// Samplers compute in floats, which hold integers exactly up to here.
pub const MAX_INT: i64 = 1 << 53;
/// The parameter that says which of a study's candidate models a trial tries. A candidate's own
/// parameters are named `CANDIDATE.NAME`, and its command gets them as `NAME`.
pub const CANDIDATE: &str = "candidate";

/// Always valid, and ordered so that a parameter follows those that its `when` names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Parameter>", into = "Vec<Parameter>")]
pub struct Space(Vec<Parameter>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    #[serde(flatten)]
    pub range: Range,
    /// The parameter applies only if each of these others has one of the listed values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub when: BTreeMap<String, Vec<Value>>,
}

/// Bounds are inclusive. Steps count from `min`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Range {
    Float {
        min: f64,
        max: f64,
        #[serde(default)]
        log: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        step: Option<f64>,
    },
    Int {
        min: i64,
        max: i64,
        #[serde(default)]
        log: bool,
        #[serde(default = "one")]
        step: i64,
    },
    Choice {
        choices: Vec<Value>,
        /// Neighbouring choices are alike, as in small, medium, large.
        #[serde(default)]
        ordered: bool,
    },
}

fn one() -> i64 {
    1
}

/// Why a space was refused, with the parameter at fault so that a file's reader can name its line.
#[derive(Debug)]
pub struct SpaceFault {
    pub parameter: String,
    pub error: Error,
}

impl From<SpaceFault> for Error {
    fn from(SpaceFault { parameter, error }: SpaceFault) -> Self {
        Self { message: format!("parameter {parameter:?}: {}", error.message), ..error }
    }
}

impl Space {
    pub fn new(mut waiting: Vec<Parameter>) -> Result<Self, SpaceFault> {
        let fault = |parameter: &Parameter, error| SpaceFault { parameter: parameter.name.clone(), error };
        if let Some(extra) = waiting.get(MAX_PARAMETERS) {
            return Err(fault(
                extra,
                Error::invalid(format!("a space has at most {MAX_PARAMETERS} parameters")),
            ));
        }
        for parameter in &waiting {
            parameter.check(&waiting).map_err(|error| fault(parameter, error))?;
        }
        let mut placed = BTreeSet::new();
        let mut ordered = Vec::with_capacity(waiting.len());
        while !waiting.is_empty() {
            let ready =
                waiting.iter().position(|next| next.when.keys().all(|parent| placed.contains(parent)));
            let Some(ready) = ready else {
                let error = Error::invalid("its `when` leads into a cycle, so it could never apply")
                    .hint("make one parameter of the cycle unconditional");
                return Err(fault(&waiting[0], error));
            };
            let next = waiting.remove(ready);
            placed.insert(next.name.clone());
            ordered.push(next);
        }
        Ok(Self(ordered))
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.0
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.0.iter().find(|parameter| parameter.name == name)
    }

    pub fn parameter(&self, name: &str) -> Result<&Parameter> {
        self.get(name).ok_or_else(|| {
            Error::invalid(format!("parameter {name:?} is not in the space"))
                .suggest(name, self.0.iter().map(|known| &known.name))
        })
    }

    /// Checks that a combination written by hand is a point of this space, and gives each value its
    /// parameter's type. Values of parameters that do not apply are dropped.
    pub fn conform(&self, given: &Params) -> Result<Params> {
        given.keys().try_for_each(|name| self.parameter(name).map(drop))?;
        let mut point = Params::new();
        for parameter @ Parameter { name, range, .. } in &self.0 {
            if parameter.applies(&point) {
                let value = given
                    .get(name)
                    .ok_or_else(|| Error::invalid(format!("parameter {name:?} has no value")))?;
                let outside = || {
                    Error::invalid(format!("{name} = {value} is outside the space"))
                        .hint(format!("it takes {range}"))
                };
                point.insert(name.clone(), range.admit(value).ok_or_else(outside)?);
            }
        }
        Ok(point)
    }
}

impl TryFrom<Vec<Parameter>> for Space {
    type Error = Error;

    fn try_from(parameters: Vec<Parameter>) -> Result<Self> {
        Ok(Self::new(parameters)?)
    }
}

impl From<Space> for Vec<Parameter> {
    fn from(space: Space) -> Self {
        space.0
    }
}

impl Parameter {
    pub fn new(name: &str, range: Range) -> Self {
        Self { name: name.to_owned(), range, when: BTreeMap::new() }
    }

    /// Whether the parameter applies, given the values of those before it.
    pub fn applies(&self, params: &Params) -> bool {
        self.when.iter().all(|(parent, wanted)| {
            params.get(parent).is_some_and(|value| wanted.iter().any(|one| one.same(value)))
        })
    }

    fn check(&self, all: &[Self]) -> Result<()> {
        if self.name.is_empty() {
            return Err(Error::invalid("it has no name"));
        }
        if all.iter().filter(|other| other.name == self.name).count() > 1 {
            return Err(Error::invalid("it is defined twice"));
        }
        self.range.check()?;
        for (name, wanted) in &self.when {
            let parent = all.iter().find(|other| other.name == *name).ok_or_else(|| {
                Error::invalid(format!("its `when` names {name:?}, which is not in the space"))
                    .suggest(name, all.iter().map(|other| &other.name))
            })?;
            if wanted.is_empty() {
                return Err(Error::invalid(format!("its `when` lists no value for {name:?}")));
            }
            if let Some(value) = wanted.iter().find(|value| parent.range.admit(value).is_none()) {
                return Err(Error::invalid(format!(
                    "its `when` needs {name} = {value}, which {name:?} never is"
                )));
            }
        }
        Ok(())
    }
}

impl Range {
    /// The value in the type that this range yields, if the range holds it.
    pub fn admit(&self, value: &Value) -> Option<Value> {
        match self {
            Self::Float { min, max, step, .. } => {
                let number = value.number().filter(|number| (min..=max).contains(&number))?;
                let steps = step.map_or(0.0, |step| (number - min) / step);
                ((steps - steps.round()).abs() < 1e-6).then_some(Value::Float(number))
            }
            Self::Int { min, max, step, .. } => {
                let number = value.number().filter(|number| number.fract() == 0.0)? as i64;
                ((min..=max).contains(&&number) && (number - min).checked_rem(*step) == Some(0))
                    .then_some(Value::Int(number))
            }
            Self::Choice { choices, .. } => choices.iter().find(|choice| choice.same(value)).cloned(),
        }
    }

    fn check(&self) -> Result<()> {
        match *self {
            Self::Float { min, max, log, step } => check_bounds(min, max, log, step),
            Self::Int { min, max, .. } if min < -MAX_INT || max > MAX_INT => {
                Err(Error::invalid(format!("an integer's bounds must lie within ±{MAX_INT}")))
            }
            Self::Int { min, max, log, step } => {
                check_bounds(min as f64, max as f64, log, (step != 1).then_some(step as f64))
            }
            Self::Choice { ref choices, .. } => check_choices(choices),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (log, step) = match self {
            Self::Float { min, max, log, step } => {
                write!(f, "floats from {min:?} to {max:?}")?;
                (*log, *step)
            }
            Self::Int { min, max, log, step } => {
                write!(f, "integers from {min} to {max}")?;
                (*log, (*step != 1).then_some(*step as f64))
            }
            Self::Choice { choices, ordered } => {
                let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
                return write!(f, "one of {}", choices.join(if *ordered { " < " } else { ", " }));
            }
        };
        match step {
            Some(step) => write!(f, ", in steps of {step}"),
            None => f.write_str(if log { ", on a log scale" } else { "" }),
        }
    }
}

fn check_bounds(min: f64, max: f64, log: bool, step: Option<f64>) -> Result<()> {
    // Floats miss steps below a billionth of the bounds, unless every value is an exact integer.
    let size = min.abs().max(max.abs());
    let exact = |step: f64| step.fract() == 0.0 && min.fract() == 0.0 && size <= MAX_INT as f64;
    if !(max - min).is_finite() {
        Err(Error::invalid("min and max must be finite"))
    } else if min > max {
        Err(Error::invalid(format!("min ({min}) is above max ({max})")).hint("swap them"))
    } else if log && min <= 0.0 {
        Err(Error::invalid(format!("a log range must lie above 0, but min is {min}"))
            .hint("raise min, or drop `log`"))
    } else if step.is_some_and(|step| !(step > 0.0 && step.is_finite())) {
        Err(Error::invalid("step must be above 0"))
    } else if step.is_some_and(|step| step < size * 1e-9 && !exact(step)) {
        Err(Error::invalid("step is too fine for the bounds").hint("drop `step`, or use an integer"))
    } else if log && step.is_some() {
        Err(Error::invalid("a range cannot have both `log` and `step`")
            .hint("drop one, or list ordered choices"))
    } else {
        Ok(())
    }
}

fn check_choices(choices: &[Value]) -> Result<()> {
    if !(1..=MAX_CHOICES).contains(&choices.len()) {
        return Err(Error::invalid(format!("it needs 1 to {MAX_CHOICES} choices")));
    }
    for (index, choice) in choices.iter().enumerate() {
        if choice.number().is_some_and(|number| !number.is_finite()) {
            return Err(Error::invalid("a choice must be finite"));
        }
        if choices[..index].iter().any(|earlier| earlier.same(choice)) {
            return Err(Error::invalid(format!("the choice {choice} is listed twice")));
        }
    }
    Ok(())
}
