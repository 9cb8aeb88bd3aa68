//! Statistical specifications of data, and the search among them.
//!
//! A `Sketch` describes a table by groups of its rows, in the columns' own units. An island's
//! `Scale` fixes a Gaussian kernel, and its `Geometry` turns each sketch into a reduced kernel mean
//! embedding (Wu, Xu, Liu and Zhou, "Model reuse with reduced kernel mean embedding specification").

mod block;
mod build;
mod geometry;
mod json;
mod kernel;
mod kinds;
mod layout;
mod maps;
mod parallel;
mod scale;
pub mod search;
mod sketch;

pub use build::Options;
pub use geometry::{Embedding, Geometry, View};
pub use kinds::Kind;
pub use layout::{SAME_ISLAND, check_layout, coverage, layout_of, likeness};
pub use scale::Scale;
pub use sketch::Sketch;
