//! Learns a model from a table within a deadline, and predicts with it.
//!
//! A [`Problem`] checks the input and sets rows aside for the final test. A [`Search`] proposes and
//! runs trials, then blends the best into a [`Model`], a graph of operators in a format of our own.

pub mod adapt;
mod booster;
mod features;
pub mod foreign;
mod frame;
mod learner;
mod loss;
mod metric;
mod model;
pub mod operators;
mod parallel;
mod predictions;
mod prepare;
mod problem;
mod scores;
mod search;
mod tally;
mod target;

pub use metric::Metric;
pub use model::{Evaluation, Model};
pub use predictions::Predictions;
pub use problem::{Options, Problem, numbered_classes};
pub use scores::{Confusion, Scores, score_against, score_predictions};
pub use search::{Proposal, Score, Search};
pub use target::{Task, softmax};
