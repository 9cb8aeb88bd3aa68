//! `graven fit`: a built-in pipeline whose steps run in this process, and whose training step is a study.

mod evaluate;
pub mod own;
mod report;
mod request;
mod train;
mod unrecorded;

use std::time::{Duration, Instant};

use graven_blocks::{Tree, Writer};
use graven_client::Client;
use graven_client::pipeline::Execution;
use graven_client::run::RunEnd;
use graven_client::study::Ranked;
use graven_domain::dataset::Beside;
use graven_domain::pipeline::branch_of;
use graven_domain::run::Outcome;
use graven_learners::{Model, Search};
use graven_values::{ExecutionId, Name, Result};

pub(crate) use evaluate::training_table;
pub use report::Report;
pub use request::{Fit, FitRequest, TableFile, frame_name, usual_budget};
pub use unrecorded::learn;

use self::request::{EVALUATE, PREPARE, REFIT, TRAIN};
use crate::Stop;
use crate::execution::Driver;

/// Kept back from the budget for the appends that end an execution.
const CLOSING_TIME: Duration = Duration::from_millis(30);

/// How far the study has come.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub trials: u64,
    pub best: Option<f64>,
}

pub struct Fitted {
    pub id: ExecutionId,
    pub execution: Execution,
    pub study: Name,
    pub trials: u64,
    pub top: Vec<Ranked>,
    /// The model predicts the same for every row.
    pub constant: bool,
    /// The registered model also learned from the held-out rows.
    pub refitted: bool,
}

impl Fit {
    pub fn run(&self, client: &Client, stop: &Stop, progress: impl Fn(Progress)) -> Result<Fitted> {
        Driver::start(client, &self.plan(), stop)?.drive(|driver| self.steps(driver, progress))
    }

    fn steps(&self, driver: &Driver, progress: impl Fn(Progress)) -> Result<Fitted> {
        let (client, request) = (&driver.client, &self.request);
        let current = self.score_current(driver)?;
        let began = Instant::now();
        driver.step(PREPARE, || Ok((self.commit_table(driver)?, ())))?;
        // Merging copies the table once more, which takes no longer than storing it did.
        let deadline = request.started + request.budget.saturating_sub(began.elapsed() + CLOSING_TIME);
        let mut search = Search::new(&self.problem, deadline, request.trials, driver.stop.0.clone());
        let study = self.study_name(driver.id);
        let (model, trials) = driver.step(TRAIN, || {
            let trials = self.tune(driver, &study, &mut search, progress)?;
            let model = search.finish()?;
            Ok((leaving(client, Some(&model))?, (model, trials)))
        })?;
        driver.step(EVALUATE, || Ok((self.evaluate(&model, current)?, ())))?;
        let mut refitted = false;
        if client.execution(driver.id)?.misses().next().is_none() {
            refitted = driver.step(REFIT, || {
                let refit = search.refit()?;
                driver.stop.check()?;
                Ok((leaving(client, refit.as_ref())?, refit.is_some()))
            })?;
            client.merge_execution(driver.id)?;
        }
        let (execution, top) = (client.execution(driver.id)?, client.top(&study, None, None)?);
        Ok(Fitted { id: driver.id, execution, study, trials, top, constant: model.is_constant(), refitted })
    }

    fn commit_table(&self, driver: &Driver) -> Result<RunEnd> {
        let FitRequest { name, table, validation, .. } = &self.request;
        let (client, branch) = (&driver.client, branch_of(driver.id));
        client.with_usable_packs(name, &branch, |known| {
            let mut writer = Writer::new(client, known)?;
            if let Some(base) = client.execution(driver.id)?.base {
                writer.follow(&client.tree(&client.commit(&format!("{name}@{base}"))?.tree)?);
            }
            let files = [table].into_iter().chain(validation);
            let trees: Vec<_> = files
                .map(|file| Tree::single(&file.name, writer.add_bytes(&file.bytes)?))
                .collect::<Result<_>>()?;
            let (stored, _) = writer.finish_all(&trees.iter().collect::<Vec<_>>())?;
            let beside = Beside { evaluation: stored.get(1).cloned(), incoming: None };
            client.commit_step(driver.driven(), name, &stored[0], &beside, &format!("fit {}", table.name))
        })?;
        Ok(Outcome::Completed.into())
    }

    fn study_name(&self, id: ExecutionId) -> Name {
        // Short enough that the id, which makes it unique, is never cut off.
        let name: String = self.request.name.chars().take(100).collect();
        Name::from_lossy(&format!("{name}-{id}"))
    }
}

/// The end of a step that leaves a model, if it made one.
fn leaving(client: &Client, model: Option<&Model>) -> Result<RunEnd> {
    let files = model.map(|model| client.store_file(Model::FILE, &model.encode())).transpose()?;
    Ok(RunEnd { files, ..Outcome::Completed.into() })
}
