//! What a fit came to.

use graven_client::study::Ranked;
use graven_domain::gate::Check;
use graven_domain::metric::Metrics;
use graven_values::{ExecutionId, Hash, Name, Real};
use serde::Serialize;

use super::{Fit, Fitted};

#[derive(Serialize)]
pub struct Report {
    pub model: Option<String>,
    pub study: Name,
    pub execution: ExecutionId,
    pub dataset: Name,
    pub commit: Option<Hash>,
    pub task: String,
    pub metric: String,
    pub score: Option<Real>,
    pub trials: u64,
    pub passed: bool,
    pub constant: bool,
    pub refitted: bool,
    pub held_out_rows: usize,
    pub metrics: Metrics,
    pub checks: Vec<Check>,
    pub notes: Vec<String>,
    pub top: Vec<Ranked>,
}

impl Report {
    pub fn new(fit: &Fit, fitted: Fitted) -> Self {
        let Fitted { id, execution, study, trials, top, constant, refitted } = fitted;
        let (metrics, checks) =
            execution.evaluation.map(|found| (found.metrics, found.checks)).unwrap_or_default();
        let (metric, mut notes) = (fit.problem.metric().to_string(), fit.problem.notes().to_vec());
        if constant {
            notes.push("the model is constant: within the budget, nothing did better than one prediction for all rows".to_owned());
        }
        Self {
            passed: execution.model.is_some(),
            model: execution.model,
            study,
            execution: id,
            dataset: fit.request.name.clone(),
            commit: execution.commit,
            task: fit.problem.task().to_string(),
            score: metrics.get(&metric).copied(),
            metric,
            trials,
            constant,
            refitted,
            held_out_rows: fit.problem.held_out_rows(),
            metrics,
            checks,
            notes,
            top,
        }
    }
}
