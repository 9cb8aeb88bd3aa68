//! The record of predictions on files.

use async_graphql::{Context, InputObject, Object, SimpleObject};
use graven_projections::prediction::PredictionView;
use graven_values::Result;

use super::scalar::{Long, Time};
use super::session;
use super::write::{self, WriteOptions, Written};

/// The BLAKE3 hashes of a table's file, and of the predictions that were written for it.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "PredictedTableInput")]
struct PredictedTable {
    input: String,
    output: String,
    rows: Long,
}

/// The dataset version that a batch job read, and the one that it made, each as REPO@COMMIT.
#[derive(SimpleObject, InputObject)]
#[graphql(input_name = "BatchJobInput")]
struct BatchJob {
    data: String,
    into: String,
}

#[derive(SimpleObject)]
pub struct Prediction {
    rows: Long,
    tables: Vec<PredictedTable>,
    job: Option<BatchJob>,
    time: Time,
    actor: String,
}

impl From<PredictionView> for Prediction {
    fn from(PredictionView { prediction, time, actor }: PredictionView) -> Self {
        let tables = prediction.tables.iter().map(|table| PredictedTable {
            input: table.input.to_string(),
            output: table.output.to_string(),
            rows: table.rows.into(),
        });
        let job = (prediction.job.as_ref())
            .map(|job| BatchJob { data: job.data.to_string(), into: job.into.to_string() });
        Self { rows: prediction.rows().into(), tables: tables.collect(), job, time: Time(time), actor }
    }
}

impl PredictedTable {
    fn read(&self) -> Result<graven_domain::prediction::PredictedTable> {
        let (input, output, rows) = (self.input.parse()?, self.output.parse()?, self.rows.unsigned()?);
        Ok(graven_domain::prediction::PredictedTable { input, output, rows })
    }
}

#[derive(Default)]
pub struct PredictionMutation;

#[Object]
impl PredictionMutation {
    /// The model and the dataset versions must exist. The hashes are the caller's word.
    async fn record_prediction(
        &self,
        ctx: &Context<'_>,
        model: String,
        tables: Vec<PredictedTable>,
        job: Option<BatchJob>,
        options: Option<WriteOptions>,
    ) -> Result<Written> {
        let tables = tables.iter().map(PredictedTable::read).collect::<Result<_>>()?;
        let job = match job {
            Some(job) => Some((job.data.parse()?, job.into.parse()?)),
            None => None,
        };
        Ok(session(ctx).record_prediction(&model.parse()?, tables, job, write::options(options)?)?.into())
    }
}
