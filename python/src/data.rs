//! Datasets, and the folders that are committed to them.

use std::env;
use std::path::PathBuf;

use graven_client::Client;
use graven_client::dataset::split_branch;
use graven_client::folder::{Destination, Folder, FolderCommit, Status};
use graven_domain::dataset::MAIN;
use graven_values::{Name, Result};
use pyo3::prelude::*;
use serde::Serialize;

use crate::call::{Plain, answer, blocking};
use crate::connection::Connection;

type Answer<'py> = PyResult<Bound<'py, PyAny>>;
/// Added, removed and modified.
type Paths = [Vec<PathBuf>; 3];

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Data>()
}

/// The home that the command line would use for a folder's state, so that both know its version.
pub fn home(at: &Connection) -> Option<PathBuf> {
    at.opened().place.named_home().or_else(|| graven::nearest_home(&env::current_dir().ok()?))
}

#[pyclass(frozen, module = "graven._native")]
struct Data(Py<Connection>);

impl Data {
    fn ask<'py, T: Serialize + Send + 'static>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(Client) -> Result<T> + Send + 'static,
    ) -> Answer<'py> {
        let client = self.0.get().client();
        answer(py, move |stop| work(client.until(stop.0.clone())))
    }
}

fn texts(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

fn changed(paths: Paths) -> Vec<Vec<String>> {
    paths.map(texts).into()
}

#[pymethods]
impl Data {
    #[new]
    fn new(at: Py<Connection>) -> Self {
        Self(at)
    }

    fn commit<'py>(
        &self,
        py: Python<'py>,
        to: Plain<(Name, Name)>,
        folder: PathBuf,
        message: String,
        force: bool,
    ) -> Answer<'py> {
        let (home, (dataset, branch)) = (home(self.0.get()), to.0);
        self.ask(py, move |client| {
            let to = Destination { dataset: &dataset, branch: &branch, message: &message, force };
            let FolderCommit { committed, kept } =
                client.commit_folder(&mut Folder::open(&folder, home.as_deref())?, &to)?;
            Ok((committed.commit, committed.changed, texts(kept)))
        })
    }

    fn checkout<'py>(&self, py: Python<'py>, version: String, folder: PathBuf, force: bool) -> Answer<'py> {
        let home = home(self.0.get());
        self.ask(py, move |client| {
            let commit = client.commit(&version)?;
            let made =
                client.checkout_folder(&commit, &mut Folder::create(&folder, home.as_deref())?, force)?;
            let erased = client.erased_files(&commit.tree)?;
            Ok((commit, changed([made.added, made.removed, made.modified]), erased))
        })
    }

    fn status<'py>(&self, py: Python<'py>, folder: Option<PathBuf>, since: Option<String>) -> Answer<'py> {
        let home = home(self.0.get());
        self.ask(py, move |client| {
            let Status { dataset, commit, changes } = match since {
                Some(version) => {
                    let path = folder.unwrap_or_else(|| ".".into());
                    client.status_since(&version, &mut Folder::open(&path, home.as_deref())?)?
                }
                None => client.status_since_origin(Folder::known(folder.as_deref(), home.as_deref())?)?,
            };
            Ok((dataset, commit, changed([changes.added, changes.removed, changes.modified])))
        })
    }

    fn diff<'py>(
        &self,
        py: Python<'py>,
        versions: (String, String),
        paths: Vec<String>,
        key: Vec<String>,
        rows: Plain<u32>,
    ) -> Answer<'py> {
        self.ask(py, move |client| client.diff(&versions.0, &versions.1, &paths, &key, rows.0))
    }

    fn log<'py>(&self, py: Python<'py>, dataset: Plain<Name>, all: bool) -> Answer<'py> {
        self.ask(py, move |client| client.commits(&dataset.0, (!all).then_some(MAIN)))
    }

    fn merge<'py>(&self, py: Python<'py>, branch: String) -> Answer<'py> {
        self.ask(py, move |client| {
            let (dataset, branch) = split_branch(&branch)?;
            client.merge_branch(&dataset, &branch).map(|merged| (merged.commit, merged.changed))
        })
    }

    fn discard(&self, py: Python, branch: String) -> PyResult<()> {
        let client = self.0.get().client();
        blocking(py, move |stop| {
            let (dataset, branch) = split_branch(&branch)?;
            client.until(stop.0.clone()).discard_branch(&dataset, &branch)
        })
    }
}
