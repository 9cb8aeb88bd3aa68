//! Chooses the parameters of a study's next trial.
//!
//! A [`Tuner`] holds the study's history in one encoding of its space, and asks a sampler for a point.
//! To add a sampler, implement `Sampler` in a file of its own and list it in `registry.rs`; the
//! contract tests then cover it.

mod axis;
mod encoding;
mod history;
mod random;
mod ranking;
mod registry;
mod sampler;
mod tpe;
mod tuner;
mod untried;

pub use history::Outcome;
pub use registry::samplers;
pub use tuner::{Suggestion, Tuner};
