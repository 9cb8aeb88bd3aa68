//! A user's own learner. This crate runs no program: whoever trusts the code brings a [`Runner`].

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use graven_values::{Error, Parameter, Params, Range, Result, Space, Value};
use serde::{Deserialize, Serialize};

use super::{Form, Operator, library};

/// All that it takes to run an operator. A model keeps a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<String>,
    /// The texts of the files that the command starts among, by name.
    pub files: BTreeMap<String, String>,
}

/// Row-major, with NaN for a gap.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub width: usize,
}

pub struct Lesson<'a> {
    pub features: Matrix<'a>,
    /// Each row's class number, or its standardised value.
    pub labels: &'a [f32],
    /// Zero for a regression.
    pub classes: usize,
    pub params: &'a Params,
    pub seed: u64,
    pub time: Duration,
    pub cancel: &'a AtomicBool,
}

pub trait Runner: Debug + Send + Sync {
    /// What the program learned, in a form of its own. `None` if its time ran out.
    fn fit(&self, lesson: &Lesson) -> Result<Option<Vec<u8>>>;

    /// For each row its value, or the probability of each class.
    fn predict(&self, learned: &[u8], features: Matrix, classes: usize) -> Result<Vec<f32>>;
}

#[derive(Clone, Debug)]
pub struct Own {
    pub program: Arc<Program>,
    pub runner: Arc<dyn Runner>,
}

impl Operator {
    /// A learner whose first trial is at the middle of its space.
    pub fn own(name: &str, takes: Form, space: Space, own: Own) -> Result<Self> {
        if name == super::menu::CONSTANT || library().iter().any(|known| known.name == name) {
            return Err(
                Error::invalid(format!("{name:?} is a built-in operator")).hint("choose another name")
            );
        }
        if !matches!(takes, Form::Features | Form::Dense | Form::Scaled) {
            return Err(Error::invalid(format!("a learner cannot take {takes}"))
                .hint("choose features, dense or scaled"));
        }
        let middle = |Parameter { name, range, .. }: &Parameter| (name.clone(), middle(range));
        let usual = space.parameters().iter().map(middle).collect();
        let about = format!("Runs {:?}", own.program.command);
        Ok(Self { name: name.to_owned(), about, takes, gives: Form::Margins, space, usual, own: Some(own) })
    }
}

fn middle(range: &Range) -> Value {
    let between = |min: f64, max: f64, log: bool, step: Option<f64>| {
        let middle = if log { min.sqrt() * max.sqrt() } else { min + (max - min) / 2.0 };
        step.map_or(middle, |step| min + ((middle - min) / step).floor() * step).clamp(min, max)
    };
    match *range {
        Range::Float { min, max, log, step } => between(min, max, log, step).into(),
        Range::Int { min, max, log, step } => {
            (between(min as f64, max as f64, log, Some(step as f64)) as i64).into()
        }
        Range::Choice { ref choices, .. } => choices[0].clone(),
    }
}
