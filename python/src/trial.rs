//! A script's trials. The calls that a short trial makes run on the caller's thread.

use std::path::PathBuf;
use std::sync::Arc;

use graven_client::Lock;
use graven_domain::job::WarmStart;
use graven_domain::run::{Outcome, Tags};
use graven_values::{Name, Range, Result, RunId, Value};
use graven_workers::script::{self, Wish};
use pyo3::prelude::*;

use crate::call::{Plain, Raise, blocking, to_python};
use crate::connection::Connection;
use crate::inherited::ProcessOwned;
use crate::run::number;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Searcher>()?;
    module.add_class::<Trial>()
}

#[pyclass(frozen, module = "graven._native")]
struct Searcher(ProcessOwned<Arc<script::Searcher>>);

#[pymethods]
impl Searcher {
    #[new]
    fn new(
        py: Python,
        at: &Connection,
        name: Plain<Name>,
        script: (String, PathBuf),
        warm_start: Plain<Option<WarmStart>>,
    ) -> PyResult<Self> {
        let opened = at.opened();
        let open = move |_: &_| {
            script::Searcher::open(
                opened.journal()?,
                name.0,
                script::describe(script.0, &script.1),
                warm_start.0,
            )
        };
        Ok(Self(blocking(py, open)?.into()))
    }

    /// With `alone`, the trial need not be in the log yet.
    fn begin(&self, py: Python, wish: Plain<Wish>, alone: bool) -> PyResult<Option<Trial>> {
        let (searcher, wish) = (Arc::clone(&self.0), wish.0);
        let ahead = if alone && wish == Wish::Untried {
            py.detach(|| searcher.begin_at_once()).raise()?
        } else {
            None
        };
        let trial = ahead
            .map_or_else(|| blocking(py, move |_| searcher.begin(wish, alone)), |trial| Ok(Some(trial)))?;
        Ok(trial.map(Trial::from))
    }

    fn adopt(&self, py: Python, run: Plain<RunId>) -> PyResult<Trial> {
        let searcher = Arc::clone(&self.0);
        blocking(py, move |_| searcher.adopt(run.0)).map(Trial::from)
    }

    fn flush(&self, py: Python) -> PyResult<()> {
        let searcher = Arc::clone(&self.0);
        blocking(py, move |_| searcher.fall_in_step().map(drop))
    }
}

#[pyclass(frozen, module = "graven._native")]
struct Trial {
    #[pyo3(get)]
    id: String,
    #[pyo3(get)]
    warm_start: Option<String>,
    trial: ProcessOwned<Arc<Lock<script::Trial>>>,
}

impl From<script::Trial> for Trial {
    fn from(trial: script::Trial) -> Self {
        let (id, warm_start) = (trial.attempt.run.to_string(), trial.warm_start.clone());
        Self { id, warm_start, trial: Arc::new(Lock::new(trial)).into() }
    }
}

impl Trial {
    fn at_once<T: Send>(
        &self,
        py: Python,
        call: impl FnOnce(&mut script::Trial) -> Result<T> + Send,
    ) -> PyResult<T> {
        let trial = self.trial.here("a trial").raise()?;
        py.detach(|| call(&mut trial.lock())).raise()
    }

    fn waiting<T: Send + 'static>(
        &self,
        py: Python,
        call: impl FnOnce(&mut script::Trial) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let trial = self.trial.here("a trial").raise()?.clone();
        blocking(py, move |_| call(&mut trial.lock()))
    }

    fn suggest<'py>(
        &self,
        py: Python<'py>,
        name: String,
        range: Range,
        chosen: Plain<Option<Value>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.at_once(py, |trial| trial.suggest(name, range, chosen.0))?)
    }
}

#[pymethods]
impl Trial {
    fn number(&self, py: Python) -> PyResult<u64> {
        self.waiting(py, script::Trial::number)
    }

    fn has(&self, py: Python, name: &str) -> PyResult<bool> {
        self.at_once(py, |trial| Ok(trial.has(name)))
    }

    fn suggest_float<'py>(
        &self,
        py: Python<'py>,
        name: String,
        range: (f64, f64, bool, Option<f64>),
        chosen: Plain<Option<Value>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (min, max, log, step) = range;
        self.suggest(py, name, Range::Float { min, max, log, step }, chosen)
    }

    fn suggest_int<'py>(
        &self,
        py: Python<'py>,
        name: String,
        range: (i64, i64, bool, i64),
        chosen: Plain<Option<Value>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (min, max, log, step) = range;
        self.suggest(py, name, Range::Int { min, max, log, step }, chosen)
    }

    fn suggest_choice<'py>(
        &self,
        py: Python<'py>,
        name: String,
        choices: Plain<Vec<Value>>,
        chosen: Plain<Option<Value>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.suggest(py, name, Range::Choice { choices: choices.0, ordered: false }, chosen)
    }

    fn tag(&self, py: Python, tags: Plain<Tags>) -> PyResult<()> {
        self.at_once(py, |trial| trial.tag(tags.0))
    }

    fn report(
        &self,
        py: Python,
        key: Option<&str>,
        value: &Bound<PyAny>,
        step: Option<i64>,
    ) -> PyResult<f64> {
        let value = number(key.unwrap_or("the value"), value)?;
        self.at_once(py, |trial| trial.report(key, value, step)).map(|()| value)
    }

    fn should_prune(&self, py: Python) -> PyResult<bool> {
        self.waiting(py, script::Trial::should_prune)
    }

    /// Returns the outcome as the study counts it.
    fn end<'py>(
        &self,
        py: Python<'py>,
        outcome: Plain<Outcome>,
        values: Vec<f64>,
        folder: Option<PathBuf>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let outcome = outcome.0;
        let is_quick = folder.is_none() && self.at_once(py, |trial| Ok(trial.ends_at_once(&outcome)))?;
        let end = move |trial: &mut script::Trial| trial.end(outcome, &values, folder.as_deref());
        to_python(py, &if is_quick { self.at_once(py, end) } else { self.waiting(py, end) }?)
    }

    fn flush(&self, py: Python) -> PyResult<()> {
        self.waiting(py, |trial| trial.flush())
    }
}
