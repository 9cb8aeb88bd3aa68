//! `graven._native`: hands Python's calls to the client and the runners, a module for each feature.
//! The typed package in `graven/` gives them their names and defaults.

mod batch;
mod call;
mod connection;
mod data;
mod fit;
mod frame;
mod inherited;
mod market;
mod model;
mod operator;
mod pipeline;
mod run;
mod study;
mod trial;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| graven::run(args))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    graven::start_tracing();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    batch::register(module)?;
    connection::register(module)?;
    data::register(module)?;
    pipeline::register(module)?;
    fit::register(module)?;
    frame::register(module)?;
    market::register(module)?;
    model::register(module)?;
    operator::register(module)?;
    run::register(module)?;
    study::register(module)?;
    trial::register(module)
}
