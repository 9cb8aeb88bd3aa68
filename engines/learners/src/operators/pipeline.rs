//! A chain of operators that ends in a learner: its syntax, and the check of its types.

use std::fmt;

use graven_values::{Error, Params, Result, Value};

use super::names::{IMPUTE, ONE_HOT, SCALE, TARGET_ENCODE};
use super::{Form, Operator};

const EXAMPLE: &str = "write it like this: one_hot > impute > scale > linear(l2=1)";

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub steps: Vec<Stage>,
    pub learner: Stage,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub operator: Operator,
    /// The parameters that are not tuned.
    pub given: Params,
}

pub fn find<'a>(known: &'a [Operator], name: &str) -> Result<&'a Operator> {
    known.iter().find(|operator| operator.name == name).ok_or_else(|| {
        Error::invalid(format!("there is no operator {name:?}"))
            .suggest(name, known.iter().map(|operator| &operator.name))
    })
}

/// The operators that a pipeline names, whether or not it is well formed.
pub fn names_in(pipeline: &str) -> impl Iterator<Item = &str> {
    pipeline.split('>').filter_map(|stage| stage.split('(').next())
}

impl Pipeline {
    pub fn parse(text: &str, known: &[Operator]) -> Result<Self> {
        let mut steps = text.split('>').map(|text| Stage::parse(text, known)).collect::<Result<Vec<_>>>()?;
        let learner = steps.pop().filter(|last| last.operator.learns()).ok_or_else(|| {
            let learners: Vec<_> = known.iter().filter(|one| one.learns()).map(|one| &*one.name).collect();
            Error::invalid("the pipeline does not end in a learner")
                .hint(format!("end it with one of {}", learners.join(", ")))
        })?;
        Ok(Self { steps, learner })
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.steps.iter().chain([&self.learner])
    }

    /// Gaps may come at prediction even where training had none, so they always count.
    pub fn check(&self, has_categories: bool) -> Result<()> {
        let mut before: Vec<&Operator> = Vec::new();
        for Stage { operator, .. } in self.stages() {
            let Operator { name, takes, .. } = operator;
            let blocks = |earlier: &&&Operator| {
                earlier.learns() || (*takes == Form::Table && earlier.gives != Form::Table)
            };
            if before.iter().any(|earlier| earlier.name == *name) {
                return Err(Error::invalid(format!("the pipeline has {name} twice")).hint("drop one"));
            }
            if let Some(Operator { name: earlier, gives, .. }) = before.iter().find(blocks) {
                return Err(Error::invalid(format!("{name} takes {takes}, but {earlier} gives {gives}"))
                    .hint(format!("put {name} before {earlier}, or drop one")));
            }
            let lacks = |form| !before.iter().any(|earlier| earlier.gives == form);
            let dense = matches!(takes, Form::Dense | Form::Scaled);
            let encode = format!("{ONE_HOT} or {TARGET_ENCODE}");
            let needs = [
                (dense && has_categories && lacks(Form::Encoded), "categories", encode.as_str()),
                (dense && lacks(Form::Filled), "gaps", IMPUTE),
                (*takes == Form::Scaled && lacks(Form::Scaled), "unscaled numbers", SCALE),
            ];
            let (faults, cures): (Vec<_>, Vec<_>) =
                needs.iter().filter(|need| need.0).map(|need| (need.1, need.2)).unzip();
            if !faults.is_empty() {
                let faults = faults.join(" and ");
                return Err(Error::invalid(format!("{name} takes {takes} features, but would get {faults}"))
                    .hint(format!("it needs {} before it", cures.join(", then "))));
            }
            before.push(operator);
        }
        Ok(())
    }
}

impl Stage {
    pub fn tuned(operator: &Operator) -> Self {
        Self { operator: operator.clone(), given: Params::new() }
    }

    fn parse(text: &str, known: &[Operator]) -> Result<Self> {
        let text = text.trim();
        let malformed = || Error::invalid(format!("cannot read {text:?} in the pipeline")).hint(EXAMPLE);
        let (name, arguments) = match text.split_once('(') {
            Some((name, rest)) => (name.trim(), rest.strip_suffix(')').ok_or_else(malformed)?),
            None if text.is_empty() => return Err(malformed()),
            None => (text, ""),
        };
        let mut stage = Self::tuned(find(known, name)?);
        for argument in arguments.split(',').filter(|argument| !argument.trim().is_empty()) {
            let (key, value) = argument.split_once('=').ok_or_else(malformed)?;
            stage.give(key.trim(), value.trim().trim_matches(['"', '\'']))?;
        }
        Ok(stage)
    }

    fn give(&mut self, key: &str, text: &str) -> Result<()> {
        let Operator { name, space, .. } = &self.operator;
        let parameter = space.get(key).ok_or_else(|| {
            Error::invalid(format!("{name} has no parameter {key:?}"))
                .suggest(key, space.parameters().iter().map(|parameter| &parameter.name))
        })?;
        let readings =
            [text.parse().ok().map(Value::Float), text.parse().ok().map(Value::Bool), Some(text.into())];
        let value = readings.iter().flatten().find_map(|value| parameter.range.admit(value));
        let value = value.ok_or_else(|| {
            Error::invalid(format!("{name} cannot have {key}={text}"))
                .hint(format!("it takes {}", parameter.range))
        })?;
        match self.given.insert(key.to_owned(), value) {
            Some(_) => Err(Error::invalid(format!("{name} has {key} twice")).hint("drop one")),
            None => Ok(()),
        }
    }
}

/// As `parse` reads it, with floats to four digits.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let argument = |(key, value): (&String, &Value)| match value {
            Value::Float(number) => format!("{key}={}", format!("{number:.3e}").parse().unwrap_or(*number)),
            other => format!("{key}={other}"),
        };
        let stages = self.stages().map(|Stage { operator, given }| {
            let arguments = given.iter().map(argument).collect::<Vec<_>>().join(", ");
            if given.is_empty() { operator.name.clone() } else { format!("{}({arguments})", operator.name) }
        });
        f.write_str(&stages.collect::<Vec<_>>().join(" > "))
    }
}
