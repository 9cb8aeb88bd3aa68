//! Registered models, and predicting with them.

use std::path::PathBuf;
use std::sync::Arc;

use graven_client::Search;
use graven_client::model::ModelFilter;
use graven_domain::model::Description;
use graven_learners::{Model, Predictions};
use graven_models::Trust;
use graven_values::{Name, Params, Result};
use graven_workers::predict::Loaded;
use pyo3::prelude::*;

use crate::call::{Plain, Raise, answer, blocking};
use crate::connection::Connection;
use crate::frame::Given;
use crate::inherited::ProcessOwned;

/// So few rows are predicted sooner than a thread starts.
const FEW_ROWS: usize = 256;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(model, module)?)?;
    module.add_function(wrap_pyfunction!(models, module)?)?;
    module.add_function(wrap_pyfunction!(leaderboard, module)?)?;
    module.add_function(wrap_pyfunction!(move_alias, module)?)?;
    module.add_function(wrap_pyfunction!(deploy_model, module)?)?;
    module.add_function(wrap_pyfunction!(roll_back_model, module)?)?;
    module.add_function(wrap_pyfunction!(describe_model, module)?)?;
    module.add_function(wrap_pyfunction!(download_model, module)?)?;
    module.add_function(wrap_pyfunction!(encoded_model, module)?)?;
    module.add_class::<Predictor>()
}

#[pyfunction]
fn model<'py>(py: Python<'py>, at: &Connection, model: String) -> PyResult<Bound<'py, PyAny>> {
    let opened = at.opened();
    answer(py, move |_| opened.caught_up()?.model(&model.parse()?))
}

#[derive(serde::Deserialize)]
struct Wanted {
    name: Option<Name>,
    text: String,
    tags: Vec<Name>,
    filters: Vec<String>,
    sort: Option<String>,
    reverse: bool,
    limit: Option<usize>,
}

#[pyfunction]
fn models<'py>(py: Python<'py>, at: &Connection, wanted: Plain<Wanted>) -> PyResult<Bound<'py, PyAny>> {
    let (opened, Wanted { name, text, tags, filters, sort, reverse, limit }) = (at.opened(), wanted.0);
    let search = Search { filters, sort, reverse, limit };
    answer(py, move |_| opened.caught_up()?.models(&ModelFilter { name, text, tags }, &search))
}

#[pyfunction]
fn leaderboard<'py>(py: Python<'py>, at: &Connection, study: Plain<Name>) -> PyResult<Bound<'py, PyAny>> {
    let client = at.client();
    answer(py, move |_| client.top(&study.0, None, None))
}

#[pyfunction]
fn move_alias(
    py: Python,
    at: &Connection,
    model: String,
    alias: Plain<Name>,
    remove: bool,
    reason: Option<String>,
) -> PyResult<()> {
    let client = at.client();
    blocking(py, move |_| client.move_alias(&model.parse()?, &alias.0, remove, reason.as_deref()))
}

#[pyfunction]
fn deploy_model(
    py: Python,
    at: &Connection,
    model: String,
    alias: Plain<Name>,
    reason: Option<String>,
) -> PyResult<()> {
    let client = at.client();
    blocking(py, move |_| client.deploy(&model.parse()?, &alias.0, reason.as_deref()).map(drop))
}

#[pyfunction]
fn roll_back_model(
    py: Python,
    at: &Connection,
    name: Plain<Name>,
    alias: Plain<Name>,
    reason: Option<String>,
) -> PyResult<String> {
    let client = at.client();
    blocking(py, move |_| Ok(client.roll_back(&name.0, &alias.0, reason.as_deref())?.to_string()))
}

#[pyfunction]
fn describe_model(py: Python, at: &Connection, model: String, metadata: Plain<Params>) -> PyResult<()> {
    let (client, change) = (at.client(), Description { metadata: metadata.0, ..Description::default() });
    blocking(py, move |_| client.describe_model(&model.parse()?, &change))
}

#[pyfunction]
fn download_model(py: Python, at: &Connection, model: String, folder: PathBuf) -> PyResult<()> {
    let client = at.client();
    blocking(py, move |stop| {
        client.until(stop.0.clone()).restore(&client.model(&model.parse()?)?.files, &folder).map(drop)
    })
}

/// The one file of a model that `fit` made.
#[pyfunction]
fn encoded_model(py: Python, at: &Connection, model: String) -> PyResult<Vec<u8>> {
    let client = at.client();
    blocking(py, move |_| client.read_file(&client.model(&model.parse()?)?.files, Model::FILE))
}

/// A forked child must not remove the folder that its parent's model runs from.
#[pyclass(frozen, module = "graven._native")]
struct Predictor(ProcessOwned<Arc<Loaded>>);

#[pymethods]
impl Predictor {
    #[new]
    fn decode(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(Loaded::from(Model::decode(bytes).raise()?)).into()))
    }

    #[staticmethod]
    fn fetch(py: Python, at: &Connection, model: String, commands: bool) -> PyResult<Self> {
        let client = at.client();
        let loaded = blocking(py, move |stop| {
            Loaded::fetch(
                &client.until(stop.0.clone()),
                &client.model(&model.parse()?)?.files,
                Trust { commands },
            )
        })?;
        Ok(Self(Arc::new(loaded).into()))
    }

    fn features(&self) -> Vec<String> {
        self.0.predictor.needs()
    }

    fn classes(&self, py: Python) -> PyResult<Vec<String>> {
        py.detach(|| self.0.classes()).raise()
    }

    /// The classes, if any, and the bytes of the values or of each row's probabilities.
    fn predict(&self, py: Python, data: Given, threads: Option<usize>) -> PyResult<(Vec<String>, Vec<u8>)> {
        let loaded = Arc::clone(&self.0);
        let few = matches!(&data, Given::Frame(frame) if frame.rows() <= FEW_ROWS);
        let work = move || -> Result<_> {
            let threads = if few { 1 } else { threads.unwrap_or_else(graven::cores) };
            let (classes, numbers) = match loaded.predictor.predict(&data.table()?, threads)? {
                Predictions::Values(values) => (Vec::new(), values),
                Predictions::Classes { classes, probabilities } => (classes, probabilities),
            };
            Ok((classes, numbers.into_iter().flat_map(f64::to_ne_bytes).collect()))
        };
        if few { py.detach(work).raise() } else { blocking(py, move |_| work()) }
    }
}
