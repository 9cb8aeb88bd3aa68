//! What a study's trials are given on this machine: code, data and room.

use std::path::PathBuf;

use graven_client::Client;
use graven_client::study::Study;
use graven_domain::job::Job;
use graven_domain::model::DataVersion;
use graven_host::{Allocator, Checkout};
use graven_values::{Error, Hash, Name, Result};
use parking_lot::Mutex;

use super::data::Data;

/// A job that this machine has the code and the resources for. It is made before anything is
/// written, so that a study which cannot run here leaves no trace.
pub struct Workplace {
    pub(super) job: Job,
    pub(super) allocator: Allocator,
    pub(super) checkout: Checkout,
    pub(crate) local: Local,
}

pub struct Local {
    /// Where the trials' own folders go.
    pub room: PathBuf,
    /// A folder to train on, for a study that names no data.
    pub data: Option<PathBuf>,
}

impl Workplace {
    /// `left_out` is no source, should it lie among the code.
    pub fn new(job: Job, left_out: &[PathBuf]) -> Result<Self> {
        let (allocator, mut checkout) = (Allocator::new(&job.resources)?, Checkout::open(&job.code)?);
        left_out.iter().for_each(|path| checkout.leave_out(path));
        Ok(Self { job, allocator, checkout, local: Local { room: std::env::temp_dir(), data: None } })
    }
}

pub struct Inputs {
    pub folder: PathBuf,
    /// With the root of the source that was last stored.
    checkout: Mutex<(Checkout, Option<Hash>)>,
    pub data: Option<Data>,
    pub validation: Option<Data>,
    pub local: Local,
}

impl Inputs {
    pub fn new(client: &Client, study: &Study, checkout: Checkout, local: Local) -> Result<Self> {
        let fetch = |version: &Option<DataVersion>| {
            version.as_ref().map(|version| Data::new(client, &version.tree)).transpose()
        };
        let (data, validation) = (fetch(&study.data)?, fetch(&study.validation)?);
        Ok(Self {
            folder: checkout.folder().to_owned(),
            checkout: Mutex::new((checkout, None)),
            data,
            validation,
            local,
        })
    }

    /// Stores the source if it has changed, so that each trial records the code that it really ran.
    pub fn source(&self, client: &Client, study: &Name) -> Result<Hash> {
        let (checkout, stored) = &mut *self.checkout.lock();
        if let Some(source) =
            crate::source::store_if_changed(client, checkout, || client.source_packs(study))?
        {
            client.store_source(study, &source)?;
            *stored = Some(source.tree.root);
        }
        stored.ok_or_else(|| Error::internal("the source was never stored"))
    }
}
