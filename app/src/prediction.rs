//! Records predictions, which are made where their tables are.

use graven_domain::Position;
use graven_domain::access::Role;
use graven_domain::prediction::{DataCommit, Job, Predicted, PredictedTable, Prediction};
use graven_domain::reference::{DataRef, ModelRef};
use graven_values::{RequestId, Result};

use crate::{Session, WriteOptions};

impl Session {
    /// `job` is the dataset version that was read, and the one that was made.
    pub fn record_prediction(
        &self,
        model: &ModelRef,
        tables: Vec<PredictedTable>,
        job: Option<(DataRef, DataRef)>,
        options: WriteOptions,
    ) -> Result<Position> {
        self.require(Role::Write)?;
        let found = |wanted: &DataRef| {
            self.dataset_version(wanted)
                .map(|view| DataCommit { dataset: view.dataset, commit: view.commit.id })
        };
        let job = match job {
            Some((data, into)) => Some(Job { data: found(&data)?, into: found(&into)? }),
            None => None,
        };
        let predicted =
            Predicted { model: model.name.clone(), version: self.model(model)?.version, tables, job };
        let id = RequestId::random();
        Ok(self.append(&options, move |tx| tx.execute::<Prediction>(&id, predicted).map(drop))?.position)
    }
}
