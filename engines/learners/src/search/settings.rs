//! The search space, and what a point in it asks for.

use graven_values::{Error, Parameter, Params, Range, Result, Space, Value};

use crate::booster::{Boosting, Growth};

const LEARNER: &str = "learner";
const CONSTANT: &str = "constant";
const BOOSTERS: [(&str, Growth); 3] = [
    ("boosting", Growth::LeafWise),
    ("randomized_boosting", Growth::Randomized),
    ("symmetric_boosting", Growth::Symmetric),
];
const ENCODING: &str = "categories";
pub const MAX_LEARNING_RATE: f64 = 0.5;

/// How trees see a category with few levels. One with many is always seen through its means.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Encoding {
    Sets,
    Means,
}

#[derive(Clone, Copy, Debug)]
pub enum Settings {
    Constant,
    Boosted(Boosting, Encoding),
}

pub fn space(has_categories: bool) -> Space {
    let float = |min, max, log| Range::Float { min, max, log, step: None };
    let choice = |choices: Vec<Value>| Range::Choice { choices, ordered: false };
    let boosters: Vec<Value> = BOOSTERS.iter().map(|(name, _)| (*name).into()).collect();
    let when = |name, range, learners: &[Value]| Parameter {
        when: [(LEARNER.to_owned(), learners.to_vec())].into(),
        ..Parameter::new(name, range)
    };
    let mut parameters = vec![
        Parameter::new(LEARNER, choice([boosters.as_slice(), &[CONSTANT.into()]].concat())),
        when("learning_rate", float(0.02, MAX_LEARNING_RATE, true), &boosters),
        when("leaves", Range::Int { min: 2, max: 256, log: true, step: 1 }, &boosters),
        when("min_leaf", float(0.01, 100.0, true), &boosters),
        when("l2", float(0.1, 100.0, true), &boosters),
        when("row_share", float(0.5, 1.0, false), &boosters),
        when("column_share", float(0.1, 1.0, false), &boosters),
    ];
    if has_categories {
        let encodings = [Encoding::Sets, Encoding::Means].map(|encoding| Value::Text(encoding.to_string()));
        parameters.push(when(ENCODING, choice(encodings.into()), &boosters[..2]));
    }
    Space::new(parameters).expect("the space is fixed and valid")
}

impl Settings {
    pub fn from_params(params: &Params, space: &Space) -> Result<Self> {
        for parameter in space.parameters().iter().filter(|parameter| parameter.applies(params)) {
            if params.get(&parameter.name).and_then(|value| parameter.range.admit(value)).is_none() {
                return Err(Error::invalid(format!(
                    "parameter {:?} is missing or out of range",
                    parameter.name
                )));
            }
        }
        let learner = params[LEARNER].to_string();
        let Some(&(_, growth)) = BOOSTERS.iter().find(|(name, _)| *name == learner) else {
            return Ok(Self::Constant);
        };
        let number = |name: &str| params[name].number().unwrap_or_default();
        let boosting = Boosting {
            growth,
            learning_rate: number("learning_rate"),
            leaves: number("leaves") as usize,
            min_leaf: number("min_leaf"),
            l2: number("l2"),
            row_share: number("row_share"),
            column_share: number("column_share"),
        };
        let applies = space.get(ENCODING).is_some_and(|parameter| parameter.applies(params));
        let encoding =
            params.get(ENCODING).filter(|_| applies).and_then(|value| value.to_string().parse().ok());
        Ok(Self::Boosted(boosting, encoding.unwrap_or(Encoding::Means)))
    }

    pub fn to_params(self, space: &Space) -> Params {
        let Self::Boosted(boosting, encoding) = self else {
            return [(LEARNER.to_owned(), CONSTANT.into())].into();
        };
        let learner =
            BOOSTERS.iter().find(|(_, growth)| *growth == boosting.growth).map_or(CONSTANT, |named| named.0);
        let values = [
            (LEARNER, learner.into()),
            ("learning_rate", boosting.learning_rate.into()),
            ("leaves", (boosting.leaves as i64).into()),
            ("min_leaf", boosting.min_leaf.into()),
            ("l2", boosting.l2.into()),
            ("row_share", boosting.row_share.into()),
            ("column_share", boosting.column_share.into()),
        ];
        let mut params: Params = values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        if space.get(ENCODING).is_some_and(|parameter| parameter.applies(&params)) {
            params.insert(ENCODING.to_owned(), Value::Text(encoding.to_string()));
        }
        params
    }
}
