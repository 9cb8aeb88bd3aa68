//! Makes use of other models through their predictions alone.
//!
//! [`mix`] and [`splice`] join predictions. [`Evidence`] sets them beside a user's labels, and from
//! it come the members' weights and a [`Correction`], a small model on top of their outputs.

mod correction;
mod evidence;
mod folds;
mod join;
mod margins;
pub(crate) mod minimise;
mod residual;
mod ridge;
mod translation;
mod weights;

pub use correction::{Correction, Start};
pub use evidence::Evidence;
pub use folds::Fold;
pub use join::{mix, rows_of, splice};
