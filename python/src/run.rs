//! A script's own runs, and reading any run.

use std::path::PathBuf;
use std::sync::Arc;

use graven_client::Search;
use graven_client::model::NewModel;
use graven_client::run::RunFilter;
use graven_domain::run::{Description, Outcome};
use graven_values::{Error, Name, Result, RunId};
use graven_workers::script;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyFloat, PyInt};

use crate::call::{Plain, Raise, answer, blocking};
use crate::connection::Connection;
use crate::inherited::ProcessOwned;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(runs, module)?)?;
    module.add_function(wrap_pyfunction!(series, module)?)?;
    module.add_function(wrap_pyfunction!(restore_attachments, module)?)?;
    module.add_class::<Tracker>()
}

#[pyfunction]
fn run<'py>(py: Python<'py>, at: &Connection, id: Plain<RunId>) -> PyResult<Bound<'py, PyAny>> {
    let opened = at.opened();
    answer(py, move |_| opened.caught_up()?.run(id.0))
}

#[derive(serde::Deserialize)]
struct Wanted {
    study: Option<Name>,
    name: Option<Name>,
    filters: Vec<String>,
    sort: Option<String>,
    reverse: bool,
    limit: Option<usize>,
}

#[pyfunction]
fn runs<'py>(py: Python<'py>, at: &Connection, wanted: Plain<Wanted>) -> PyResult<Bound<'py, PyAny>> {
    let (opened, Wanted { study, name, filters, sort, reverse, limit }) = (at.opened(), wanted.0);
    let filter = RunFilter { study, name, ..RunFilter::default() };
    answer(py, move |_| opened.caught_up()?.runs(&filter, &Search { filters, sort, reverse, limit }))
}

#[pyfunction]
fn series(py: Python, at: &Connection, id: Plain<RunId>, key: String) -> PyResult<Vec<(i64, f64)>> {
    let opened = at.opened();
    let segment = blocking(py, move |_| opened.caught_up()?.series(id.0, &key))?;
    Ok(segment.steps.into_iter().zip(segment.values.into_iter().map(|value| value.0)).collect())
}

#[pyfunction]
fn restore_attachments(py: Python, at: &Connection, id: Plain<RunId>, folder: PathBuf) -> PyResult<()> {
    let client = at.client();
    blocking(py, move |stop| client.until(stop.0.clone()).restore_attachments(id.0, &folder).map(drop))
}

/// A float, an integer, or an array or tensor of one element.
pub fn number(name: &str, value: &Bound<PyAny>) -> PyResult<f64> {
    let read = || match value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        true => value.extract(),
        false => value.getattr_opt("item")?.map_or_else(|| value.extract(), |item| item.call0()?.extract()),
    };
    read().or_else(|cause: PyErr| {
        let error = Error::invalid(format!("{name:?} is not one number: {}", cause.value(value.py())));
        Err(error.hint("text and lists can be set as tags")).raise()
    })
}

#[pyclass(frozen, module = "graven._native")]
struct Tracker(ProcessOwned<Arc<script::Tracker>>);

impl Tracker {
    /// For work that must follow the run's entries so far.
    fn after_entries<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&graven_client::Client, &script::Tracker) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let tracker = Arc::clone(&self.0);
        blocking(py, move |stop| {
            tracker.journal().flush()?;
            work(&tracker.journal().client().until(stop.0.clone()), &tracker)
        })
    }
}

#[pymethods]
impl Tracker {
    #[new]
    fn new(
        py: Python,
        at: &Connection,
        name: Plain<Name>,
        script: (String, PathBuf),
        description: Plain<Description>,
    ) -> PyResult<Self> {
        let opened = at.opened();
        let start = move |_: &_| {
            script::Tracker::start(
                opened.journal()?,
                name.0,
                script::describe(script.0, &script.1),
                description.0,
            )
        };
        Ok(Self(Arc::new(blocking(py, start)?).into()))
    }

    #[staticmethod]
    fn join(py: Python, at: &Connection, id: Plain<RunId>) -> PyResult<Self> {
        let opened = at.opened();
        Ok(Self(Arc::new(script::Tracker::join(blocking(py, move |_| opened.journal())?, id.0)).into()))
    }

    #[getter]
    fn id(&self) -> String {
        self.0.attempt().run.to_string()
    }

    fn log(&self, metrics: &Bound<PyDict>, step: Option<i64>) -> PyResult<()> {
        let point = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
            let key: PyBackedStr = key.extract()?;
            number(&key, &value).map(|value| (key, value))
        };
        self.0.log(step, &metrics.iter().map(point).collect::<PyResult<Vec<_>>>()?).raise()
    }

    fn describe(&self, description: Plain<Description>) -> PyResult<()> {
        self.0.describe(description.0).raise()
    }

    fn flush(&self, py: Python) -> PyResult<()> {
        self.after_entries(py, |_, _| Ok(()))
    }

    fn attach(&self, py: Python, local: PathBuf, path: String) -> PyResult<()> {
        self.after_entries(py, move |client, tracker| {
            client.attach(tracker.attempt(), tracker.journal().worker(), &local, &path)
        })
    }

    fn add_model(
        &self,
        py: Python,
        local: PathBuf,
        name: Plain<Name>,
        tags: Plain<Vec<Name>>,
        data: Option<String>,
    ) -> PyResult<String> {
        self.after_entries(py, move |client, tracker| {
            let named = local.file_name().unwrap_or_default().to_string_lossy();
            let (files, run) = (client.store_local(&local, &named)?, Some(tracker.attempt().run));
            let (metrics, metadata) = Default::default();
            let model = NewModel { files, metrics, metadata, tags: tags.0, run, data };
            Ok(client.add_model(&name.0, &model)?.to_string())
        })
    }

    fn end(&self, py: Python, outcome: Plain<Outcome>) -> PyResult<()> {
        let tracker = Arc::clone(&self.0);
        blocking(py, move |stop| tracker.end(outcome.0, stop))
    }
}
