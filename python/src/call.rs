//! How a call crosses the border: its values, its errors, the GIL and Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use graven_values::{Error, Result};
use graven_workers::Stop;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

const LOOK_FOR_SIGNALS: Duration = Duration::from_millis(50);
/// How long interrupted work has to tidy up. After that it does so unwatched.
const WIND_DOWN: Duration = Duration::from_secs(2);

pub trait Raise<T> {
    /// An error becomes the exception that `graven.exceptions` has for its code.
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for Result<T> {
    fn raise(self) -> PyResult<T> {
        self.map_err(|Error { code, message, hint }| {
            Python::attach(|py| {
                let make =
                    || py.import("graven.exceptions")?.call_method1("of", (code.to_string(), message, hint));
                make().map_or_else(|failure| failure, PyErr::from_value)
            })
        })
    }
}

/// Does the work on a thread of its own and without the GIL, so that Ctrl-C can ask it to stop.
pub fn blocking<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (stop, (done, outcome)) = (Stop::default(), mpsc::channel());
    let asked = stop.clone();
    thread::spawn(move || drop(done.send(work(&asked))));
    py.detach(move || {
        loop {
            match outcome.recv_timeout(LOOK_FOR_SIGNALS) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Disconnected) => return Ok(Err(Error::internal("the call panicked"))),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                stop.ask();
                drop(outcome.recv_timeout(WIND_DOWN));
                return Err(signal);
            }
        }
    })?
    .raise()
}

/// `blocking`, with the result as plain Python values.
pub fn answer<'py, T: Serialize + Send + 'static>(
    py: Python<'py>,
    work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &blocking(py, work)?)
}

pub fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, value)?)
}

/// An argument that serde reads from plain Python values.
pub struct Plain<T>(pub T);

impl<T: DeserializeOwned> FromPyObject<'_, '_> for Plain<T> {
    type Error = PyErr;

    fn extract(given: Borrowed<PyAny>) -> PyResult<Self> {
        pythonize::depythonize(&given).map(Self).map_err(|cause| Error::invalid(cause.to_string())).raise()
    }
}
