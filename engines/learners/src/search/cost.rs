//! Guesses at what a pipeline will cost, for the learners that the plan was not sized for.

use super::plan::seconds_to_prepare;
use crate::Problem;
use crate::learner::Size;
use crate::operators::settings::Settings;

/// One step of preprocessing, fitted on one cell.
const SECONDS_PER_CELL: f64 = 6e-9;

/// In seconds of one thread.
#[derive(Clone, Copy)]
pub struct Cost {
    pub size: Size,
    /// Cannot be interrupted.
    pub preparing: f64,
    pub training: f64,
    /// Preparing a row and predicting for it.
    pub row: f64,
}

impl Cost {
    /// Of learning from `rows`, or from as many as the learner takes.
    pub fn new(problem: &Problem, Settings { recipe, learner, .. }: &Settings, rows: usize) -> Self {
        let width = recipe.width(problem);
        let size = Size { rows: rows.min(learner.most_rows(width)), width, outputs: problem.loss.outputs() };
        let (training, row) = learner.seconds(size);
        let per_row = width as f64 * SECONDS_PER_CELL;
        let steps = (size.rows * recipe.steps.len()) as f64 * per_row;
        match learner.boosts() {
            true if recipe.steps.is_empty() => {
                Self { size, preparing: seconds_to_prepare(problem, rows), training, row }
            }
            true => Self {
                size,
                preparing: seconds_to_prepare(problem, rows) + 2.0 * steps,
                training,
                row: per_row,
            },
            false => {
                Self { size, preparing: steps + size.rows as f64 * per_row, training, row: row + per_row }
            }
        }
    }

    pub fn of_fold(self, validation_rows: usize) -> f64 {
        self.preparing + self.training + self.row * validation_rows as f64
    }
}
