//! Opening, reading and editing a study.

use std::path::PathBuf;
use std::sync::Arc;

use graven_client::Client;
use graven_client::study::{Retraining, StudyEdit};
use graven_domain::declaration::Declaration;
use graven_domain::prune::Pruner;
use graven_domain::run::Tags;
use graven_values::{Name, Params, Result};
use pyo3::prelude::*;
use serde::Serialize;

use crate::call::{Plain, answer};
use crate::connection::{Connection, Opened};

type Answer<'py> = PyResult<Bound<'py, PyAny>>;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(studies, module)?)?;
    module.add_class::<Study>()
}

#[pyfunction]
fn studies<'py>(py: Python<'py>, at: &Connection) -> Answer<'py> {
    let opened = at.opened();
    answer(py, move |_| opened.caught_up()?.studies())
}

/// Made for one call.
#[pyclass(frozen, module = "graven._native")]
struct Study(Arc<Opened>, Name);

impl Study {
    fn ask<'py, T: Serialize + Send + 'static>(
        &self,
        py: Python<'py>,
        call: impl FnOnce(&Client, &Name) -> Result<T> + Send + 'static,
    ) -> Answer<'py> {
        let (opened, name) = (self.0.clone(), self.1.clone());
        answer(py, move |_| call(opened.caught_up()?, &name))
    }

    fn edit<'py>(&self, py: Python<'py>, edit: StudyEdit) -> Answer<'py> {
        self.ask(py, move |client, name| client.edit_study(name, &edit))
    }
}

#[pymethods]
impl Study {
    #[new]
    fn new(at: &Connection, name: Plain<Name>) -> Self {
        Self(at.opened(), name.0)
    }

    fn open<'py>(&self, py: Python<'py>, declaration: Plain<Declaration>) -> Answer<'py> {
        self.ask(py, move |client, name| client.open_study(name, &declaration.0, None))
    }

    fn facts<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.ask(py, Client::study)
    }

    fn declared_space<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.ask(py, Client::declared_space)
    }

    fn trials<'py>(&self, py: Python<'py>, after: Option<String>) -> Answer<'py> {
        self.ask(py, |client, name| client.trials(name, after))
    }

    fn best_trials<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.ask(py, Client::best_trials)
    }

    fn top<'py>(&self, py: Python<'py>, n: Option<u32>) -> Answer<'py> {
        self.ask(py, move |client, name| client.top(name, n, None))
    }

    fn importance<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.ask(py, Client::importance)
    }

    fn tag<'py>(&self, py: Python<'py>, tags: Plain<Tags>) -> Answer<'py> {
        self.ask(py, move |client, name| client.tag_study(name, &tags.0))
    }

    fn resume<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.ask(py, Client::resume_study)
    }

    fn enqueue<'py>(&self, py: Python<'py>, params: Plain<Params>) -> Answer<'py> {
        self.ask(py, move |client, name| client.enqueue(name, None, &params.0))
    }

    fn fuse<'py>(&self, py: Python<'py>, n: Option<u32>) -> Answer<'py> {
        self.ask(py, move |client, name| client.fuse(name, n))
    }

    fn reshape<'py>(&self, py: Python<'py>, shrink: bool, n: Option<u32>) -> Answer<'py> {
        self.edit(py, StudyEdit { shrink, expand: !shrink, n, ..StudyEdit::default() })
    }

    fn set_samplers<'py>(&self, py: Python<'py>, samplers: Vec<String>, seed: Option<u64>) -> Answer<'py> {
        self.edit(py, StudyEdit { samplers: Some(samplers), seed, ..StudyEdit::default() })
    }

    fn set_pruner<'py>(&self, py: Python<'py>, pruner: Plain<Option<Pruner>>) -> Answer<'py> {
        self.edit(py, StudyEdit { pruner: Some(pruner.0), ..StudyEdit::default() })
    }

    fn retrain<'py>(
        &self,
        py: Python<'py>,
        data: String,
        n: Option<u32>,
        from_weights: bool,
        new: Plain<Option<Name>>,
    ) -> Answer<'py> {
        self.ask(py, move |client, name| {
            client.retrain(name, &Retraining { data, n, from_weights, name: new.0 })
        })
    }

    /// False if the study has no such data.
    fn restore_data<'py>(&self, py: Python<'py>, validation: bool, folder: PathBuf) -> Answer<'py> {
        self.ask(py, move |client, name| {
            let study = client.study(name)?;
            let version = if validation { study.validation } else { study.data };
            version.map_or(Ok(false), |version| client.restore(&version.tree, &folder).map(|()| true))
        })
    }

    fn restore_model<'py>(&self, py: Python<'py>, model: String, folder: PathBuf) -> Answer<'py> {
        self.ask(py, move |client, _| client.restore(&client.model(&model.parse()?)?.files, &folder))
    }
}
