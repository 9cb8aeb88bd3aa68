//! Chooses the parameters of a study's next trial.
//!
//! A [`Tuner`] holds the study's history in one encoding of its space, and asks a sampler for a point.
//! To add a sampler, implement `Sampler` in a file of its own and list it in `registry.rs`; the
//! contract tests then cover it.
//!
//! [`fuse`], [`shrink`], [`expand`] and [`importance`] draw conclusions from finished trials.

mod auto;
mod axis;
mod bandit;
mod cmaes;
mod encoding;
mod evolution;
mod forest;
mod gp;
mod grid;
mod history;
mod importance;
mod normal;
mod odometer;
mod policy;
mod random;
mod ranking;
mod registry;
mod replay;
mod sampler;
mod sobol;
mod top;
mod tpe;
mod tuner;
mod untried;

pub use history::Outcome;
pub use importance::importance;
pub use registry::{COMMAND, sampler_name, samplers};
pub use top::{Scored, expand, fuse, shrink, with_range};
pub use tuner::{Next, Suggestion, Tuner, draw};
