//! A process's connection to one home or server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graven::Place;
use graven_client::Client;
use graven_client::Lock;
use graven_values::Result;
use graven_workers::script::Journal;
use pyo3::prelude::*;

use crate::call::{Plain, Raise, answer, blocking};
use crate::inherited::ProcessOwned;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(locate, module)?)?;
    module.add_class::<Connection>()
}

/// The home or else the server that the command line would use with these flags.
#[pyfunction]
fn locate(home: Option<PathBuf>, url: Option<String>) -> PyResult<(Option<PathBuf>, Option<String>)> {
    let place = Place { home, url, token: None };
    Ok(match place.server_url() {
        Some(url) => (None, Some(url)),
        None => (Some(place.storage(Path::new(".")).raise()?.home), None),
    })
}

#[pyclass(frozen, module = "graven._native")]
pub struct Connection(ProcessOwned<Arc<Opened>>);

pub struct Opened {
    pub place: Place,
    pub client: Client,
    /// Started by the first run or trial.
    journal: Lock<Option<Arc<Journal>>>,
}

impl Opened {
    pub fn journal(&self) -> Result<Arc<Journal>> {
        let mut journal = self.journal.lock();
        let open = journal.take().map_or_else(|| Journal::open(&self.client).map(Arc::new), Ok)?;
        Ok(journal.insert(open).clone())
    }

    fn started_journal(&self) -> Option<Arc<Journal>> {
        self.journal.lock().clone()
    }

    /// A client whose reads see all that this process has logged.
    pub fn caught_up(&self) -> Result<&Client> {
        self.started_journal().map_or(Ok(()), |journal| journal.flush().map(drop))?;
        Ok(&self.client)
    }
}

impl Connection {
    pub fn opened(&self) -> Arc<Opened> {
        Arc::clone(&self.0)
    }

    pub fn client(&self) -> Client {
        self.0.client.clone()
    }
}

#[pymethods]
impl Connection {
    /// Holds the GIL, so that no other thread forks while the home is half open.
    #[new]
    fn new(home: Option<PathBuf>, url: Option<String>, token: Option<String>) -> PyResult<Self> {
        let place = Place { home, url, token };
        let client = place.client().raise()?;
        Ok(Self(Arc::new(Opened { place, client, journal: Lock::default() }).into()))
    }

    fn graphql<'py>(
        &self,
        py: Python<'py>,
        query: String,
        variables: Plain<serde_json::Value>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let opened = self.opened();
        answer(py, move |_| opened.caught_up()?.graphql(&query, variables.0))
    }

    fn suspend(&self) {
        self.0.started_journal().inspect(|journal| journal.prepare_for_fork());
        self.0.client.suspend();
    }

    fn resume(&self) {
        self.0.client.resume();
    }

    /// Sends or spools all that was logged, and gives up the lease.
    fn close(&self, py: Python) -> PyResult<()> {
        let opened = self.opened();
        blocking(py, move |stop| {
            let journal = opened.journal.lock().take();
            journal.map_or(Ok(()), |journal| journal.close(stop))
        })
    }
}
