//! Predicts with a model of any format, and makes one model of several.
//!
//! A model is a folder. [`Predictor`] opens it, [`export`] makes the copy that may be published, and
//! [`score`] measures predictions so that models of any format compare.

mod command;
mod export;
mod layout;
mod lightgbm;
mod manifest;
mod onnx;
mod operator;
mod predictor;
mod probabilities;
pub mod reuse;

pub use export::{Exported, Hints, export};
pub use layout::format_of;
pub use operator::Processes;
pub use predictor::{Predictor, Trust, score};
