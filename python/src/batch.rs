//! Batch jobs, from one dataset version to another.

use graven_models::Trust;
use graven_workers::batch::{Batch, DatasetJob};
use graven_workers::predict::Loaded;
use pyo3::prelude::*;

use crate::call::{Plain, answer};
use crate::connection::Connection;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(predict_dataset, module)?)
}

#[pyfunction]
fn predict_dataset<'py>(
    py: Python<'py>,
    at: &Connection,
    model: String,
    job: Plain<DatasetJob>,
    keep: Vec<String>,
    commands: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let client = at.client();
    answer(py, move |stop| {
        let client = client.until(stop.0.clone());
        let found = client.model(&model.parse()?)?;
        let loaded = Loaded::fetch(&client, &found.files, Trust { commands })?;
        let batch = Batch { predictor: &loaded.predictor, keep: &keep, threads: graven::cores(), stop };
        job.0.run(&client, &found.model, &batch)
    })
}
