//! Random forests.

pub(crate) mod tree;
