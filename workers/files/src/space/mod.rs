//! The syntax of parameters, in files and on command lines.

mod read;
mod typed;
mod write;

pub(crate) use read::{Written, assemble, parameters};
pub(crate) use typed::split_assignment;
pub use typed::{read_assignment, read_parameter};
pub use write::{write_parameter, write_space};
