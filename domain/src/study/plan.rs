//! What a study is set to do: the part that is fixed, and the part that can be edited.

use graven_values::{Error, ExecutionId, Name, Real, Result};
use serde::{Deserialize, Serialize};

use crate::declaration::{OWN_SAMPLER, Settings};
use crate::metric::{Metrics, Objective, check_key};
use crate::model::DataVersion;
use crate::run::Outcome;
use crate::space::SpaceVersion;

const MAX_TOP: u32 = 1000;

/// Fixed, because trials could not be compared across a change to any of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StudyPlan {
    pub objectives: Vec<Objective>,
    pub data: Option<PinnedData>,
    pub validation: Option<PinnedData>,
    pub prior: Option<Prior>,
    /// The study whose best trials this one trains again.
    pub retrains: Option<Name>,
    /// The execution whose training step this is.
    pub execution: Option<ExecutionId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedData {
    /// As the user wrote it. A branch may have moved on since.
    pub asked: String,
    pub version: DataVersion,
}

/// An earlier study, as far as its stream had come, whose trials the sampler learns from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    pub study: Name,
    pub version: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    pub space: SpaceVersion,
    pub settings: Settings,
    /// The NAME@VERSION that the job's warm start stood for when it was declared.
    pub warm_start: Option<String>,
}

impl StudyPlan {
    pub(super) fn check(&self, settings: &Settings) -> Result<()> {
        self.objectives.iter().try_for_each(|objective| check_key(&objective.metric))?;
        let has_own_sampler = settings.job.as_ref().is_some_and(|job| job.sampler.is_some());
        let fault = if self.objectives.is_empty() {
            "a study needs a metric to minimize or maximize".to_owned()
        } else if !(1..=MAX_TOP).contains(&settings.top) {
            format!("top must be from 1 to {MAX_TOP}")
        } else if settings.pruner.is_some() && self.objectives.len() > 1 {
            "a study with several objectives cannot prune".to_owned()
        } else if settings.job.is_some()
            && !has_own_sampler
            && settings.samplers.iter().any(|name| name == OWN_SAMPLER)
        {
            "the study has no sampler command of its own".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }

    pub fn is_scripted(&self, tuning: &Tuning) -> bool {
        self.execution.is_none() && tuning.settings.job.is_none()
    }

    /// The values, turned so that lower is better.
    pub fn losses(&self, values: &[Real]) -> Vec<f64> {
        self.objectives
            .iter()
            .zip(values)
            .map(|(objective, value)| objective.direction.loss(value.0))
            .collect()
    }
}

/// The last report of each objective, or nothing if one was never reported.
pub fn values(objectives: &[Objective], metrics: &Metrics) -> Vec<Real> {
    let values = objectives.iter().map(|objective| metrics.get(&objective.metric).copied());
    values.collect::<Option<_>>().unwrap_or_default()
}

/// A trial counts as completed only with a finite value for every objective.
pub fn judge(objectives: &[Objective], outcome: Outcome, metrics: &Metrics) -> Outcome {
    let fault = objectives.iter().find_map(|Objective { metric, .. }| match metrics.get(metric) {
        None if metrics.is_empty() => {
            Some(format!("it never reported {metric}, as in `graven: {metric}=0.5`"))
        }
        None => {
            let reported: Vec<_> = metrics.keys().take(10).map(String::as_str).collect();
            Some(format!("it never reported {metric}, only {}", reported.join(", ")))
        }
        Some(value) => value.finite().is_none().then(|| format!("it reported {metric} = {value}")),
    });
    match (outcome, fault) {
        (Outcome::Completed, Some(reason)) => Outcome::Failed { reason },
        (outcome, _) => outcome,
    }
}
