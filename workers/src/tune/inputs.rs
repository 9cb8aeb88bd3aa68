//! What a study's trials are given on this machine: code, data and room.

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_client::study::Study;
use graven_domain::job::{Job, Source};
use graven_domain::model::DataVersion;
use graven_host::{Allocator, Checkout};
use graven_values::{Code, Error, Hash, Name, OrFail, Result};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::data::Data;

/// A job that this machine has the code and the resources for. It is made before anything is
/// written, so that a study which cannot run here leaves no trace.
pub struct Workplace {
    pub(super) job: Job,
    pub(super) allocator: Allocator,
    pub(super) checkout: Checkout,
}

impl Workplace {
    /// `home` is left out of the source, should it lie among the code.
    pub fn new(job: Job, home: Option<&Path>) -> Result<Self> {
        let (allocator, mut checkout) = (Allocator::new(&job.resources)?, Checkout::open(&job.code)?);
        home.into_iter().for_each(|home| checkout.leave_out(home));
        Ok(Self { job, allocator, checkout })
    }
}

pub struct Inputs {
    pub folder: PathBuf,
    /// With the root of the source that was last stored.
    checkout: Mutex<(Checkout, Option<Hash>)>,
    pub data: Option<Data>,
    pub validation: Option<Data>,
}

impl Inputs {
    pub fn new(client: &Client, study: &Study, checkout: Checkout) -> Result<Self> {
        let fetch = |version: &Option<DataVersion>| {
            version.as_ref().map(|version| Data::new(client, &version.tree)).transpose()
        };
        let (data, validation) = (fetch(&study.data)?, fetch(&study.validation)?);
        Ok(Self {
            folder: checkout.folder().to_owned(),
            checkout: Mutex::new((checkout, None)),
            data,
            validation,
        })
    }

    /// Stores the source if it has changed, so that each trial records the code that it really ran.
    pub fn source(&self, client: &Client, study: &Name) -> Result<Hash> {
        let (checkout, stored) = &mut *self.checkout.lock();
        if let Some(survey) = checkout.survey()? {
            let tree = client.store_paths(checkout.folder(), &survey.files, &client.source_packs(study)?)?;
            let source = Source { tree, commit: survey.commit, edited: survey.edited };
            client.store_source(study, &source)?;
            *stored = Some(source.tree.root);
        }
        stored.ok_or_else(|| Error::internal("the source was never stored"))
    }
}

pub fn scratch() -> Result<TempDir> {
    let made = TempDir::with_prefix("graven-").or_fail(Code::Unavailable, "cannot make a temporary folder");
    made.map_err(|error| error.hint("set TMPDIR to a folder with room"))
}
