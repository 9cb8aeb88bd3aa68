//! Learning a model from a table, with a record or without.

use std::time::{Duration, Instant};

use graven_learners::{Options, Problem};
use graven_values::{Error, Name, Result};
use graven_workers::fit::{self as worker, Fit, FitRequest, Report, frame_name, usual_budget};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::call::{Plain, answer, blocking};
use crate::connection::Connection;
use crate::frame::Given;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(given_labels, module)?)?;
    module.add_function(wrap_pyfunction!(learn, module)?)
}

#[derive(Deserialize)]
struct Learning {
    target: String,
    task: Option<String>,
    metric: Option<String>,
    features: Vec<String>,
    ignore: Vec<String>,
    seed: u64,
    threads: Option<usize>,
    concurrency: Option<usize>,
    #[serde(default)]
    operators: Vec<String>,
    pipeline: Option<String>,
    budget: Option<String>,
    trials: Option<usize>,
}

#[derive(Deserialize)]
struct Recording {
    name: Option<Name>,
    /// The columns have no names of their own.
    numbered: bool,
    require: Vec<String>,
    top: u32,
}

impl Learning {
    fn options(&self) -> Result<Options> {
        Ok(Options {
            target: self.target.clone(),
            task: self.task.as_deref().map(|name| graven::choice(name, "task")).transpose()?,
            metric: self.metric.as_deref().map(|name| graven::choice(name, "metric")).transpose()?,
            features: self.features.clone(),
            ignore: self.ignore.clone(),
            seed: self.seed,
            threads: self.threads.unwrap_or_else(graven::cores),
            concurrency: self.concurrency,
            operators: self.operators.clone(),
            pipeline: self.pipeline.clone(),
            own: Vec::new(),
        })
    }

    fn budget(&self) -> Result<Duration> {
        let given = self.budget.as_deref().map(graven::duration).transpose().map_err(Error::invalid)?;
        Ok(given.unwrap_or(usual_budget(self.trials.is_some())))
    }
}

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    at: &Connection,
    data: Given,
    validation: Option<Given>,
    learning: Plain<Learning>,
    recording: Plain<Recording>,
) -> PyResult<Bound<'py, PyAny>> {
    let (client, learning, started) = (at.client(), learning.0, Instant::now());
    let Recording { name, numbered, require, top } = recording.0;
    answer(py, move |stop| {
        let table = data.file("table")?;
        let name = name.unwrap_or_else(|| match &data {
            Given::File(path) => graven::name_of(path),
            Given::Frame(frame) => frame_name(frame, &learning.target, numbered.then_some(&table.bytes)),
        });
        let mut options = learning.options()?;
        worker::own::bring(&client, &mut options)?;
        let fit = Fit::new(FitRequest {
            name,
            table,
            validation: validation.map(|given| given.file("validation")).transpose()?,
            options,
            require: require.iter().map(|text| text.parse()).collect::<Result<_>>()?,
            started,
            budget: learning.budget()?,
            trials: learning.trials,
            top,
        })?;
        stop.check()?;
        Ok(Report::new(&fit, fit.run(&client, stop, |_| {})?))
    })
}

/// The encoded model.
#[pyfunction]
fn learn(py: Python, data: Given, learning: Plain<Learning>) -> PyResult<Vec<u8>> {
    let (learning, started) = (learning.0, Instant::now());
    blocking(py, move |stop| {
        let problem = Problem::new(&data.table()?, None, &learning.options()?)?;
        Ok(worker::learn(&problem, started + learning.budget()?, learning.trials, learning.seed, stop)?
            .encode())
    })
}

/// Each class as its first row has it, and whether those were strings.
#[pyfunction]
fn given_labels(
    py: Python,
    data: Given,
    target: String,
    classes: Vec<String>,
) -> PyResult<(Vec<String>, bool)> {
    blocking(py, move |_| {
        let table = data.table()?;
        let column = table.column(&target)?;
        let codes = column.codes_among(&classes);
        let first = |(class, code): (&String, u32)| {
            codes
                .iter()
                .position(|found| *found == code)
                .map_or(class.as_str(), |row| column.text(row))
                .to_owned()
        };
        let strings = matches!(&data, Given::Frame(frame) if frame.holds_strings(column.name()));
        Ok((classes.iter().zip(0..).map(first).collect(), strings))
    })
}
