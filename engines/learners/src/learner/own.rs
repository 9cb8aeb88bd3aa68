//! What a user's own learner has learned, and the way from its answers to margins.

use std::sync::Arc;

use graven_values::{Error, Params, Result};
use serde::{Deserialize, Serialize};

use super::Job;
use super::votes::Votes;
use crate::frame::Frame;
use crate::operators::{Lesson, Matrix, Own, Program, Runner};
use crate::prepare::Labelled;

/// Keeps the logarithm of a probability finite.
const FLOOR: f32 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taught {
    pub program: Arc<Program>,
    learned: Vec<u8>,
    classes: usize,
    votes: Votes,
    /// A model that was read from bytes has none, until a user allows its commands.
    #[serde(skip)]
    pub runner: Option<Arc<dyn Runner>>,
}

fn matrix(frame: &Frame) -> Matrix<'_> {
    Matrix { values: &frame.values, width: frame.width }
}

impl Taught {
    /// `None` if time ran out.
    pub(super) fn train(own: &Own, params: &Params, rows: &Labelled, job: &Job) -> Result<Option<Self>> {
        let classes = if job.loss.classifies() { job.loss.outputs().max(2) } else { 0 };
        let Job { seed, time, cancel, .. } = *job;
        let lesson = Lesson {
            features: matrix(&rows.features),
            labels: &rows.labels,
            classes,
            params,
            seed,
            time,
            cancel,
        };
        let (program, runner, votes) =
            (own.program.clone(), Some(own.runner.clone()), Votes::new(job.loss, FLOOR));
        Ok(own.runner.fit(&lesson)?.map(|learned| Self { program, learned, classes, votes, runner }))
    }

    pub fn width(&self) -> Option<usize> {
        (self.votes.outputs == self.classes || (self.votes.outputs == 1 && self.classes <= 2))
            .then_some(self.votes.outputs)
    }

    pub fn bytes(&self) -> usize {
        self.learned.len() + self.program.files.values().map(String::len).sum::<usize>()
    }

    pub fn apply(&self, features: &Frame) -> Result<Frame> {
        let command = &self.program.command;
        let runner = self.runner.as_ref().ok_or_else(|| {
            Error::invalid(format!(
                "the model has an operator that runs {command:?}, which is not allowed here"
            ))
        })?;
        let (mut values, each) =
            (runner.predict(&self.learned, matrix(features), self.classes)?, self.classes.max(1));
        if values.len() != each * features.len() || values.iter().any(|value| !value.is_finite()) {
            return Err(Error::invalid(format!(
                "the operator {command:?} did not give {each} finite numbers for each of {} rows",
                features.len()
            ))
            .hint("write a line for each row: its value, or the probability of each class"));
        }
        if each > self.votes.outputs {
            values = values.into_iter().skip(1).step_by(each).collect();
        }
        self.votes.to_margins(&mut values);
        Ok(Frame { width: self.votes.outputs, values })
    }
}
