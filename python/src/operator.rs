//! The operators that `fit` forms its pipelines from.

use graven_learners::operators::library;
use graven_values::Name;
use graven_workers::fit::own::{self, Definition};
use pyo3::prelude::*;

use crate::call::{Plain, answer};
use crate::connection::Connection;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(operators, module)?)?;
    module.add_function(wrap_pyfunction!(add_operator, module)?)
}

#[pyfunction]
fn operators<'py>(py: Python<'py>, at: &Connection) -> PyResult<Bound<'py, PyAny>> {
    let opened = at.opened();
    answer(py, move |_| Ok([library(), own::registered(opened.caught_up()?)?].concat()))
}

#[pyfunction]
fn add_operator<'py>(
    py: Python<'py>,
    at: &Connection,
    name: Plain<Name>,
    definition: Plain<Definition>,
) -> PyResult<Bound<'py, PyAny>> {
    let client = at.client();
    answer(py, move |_| definition.0.register(&client, &name.0))
}
