//! Executions.

use graven_domain::gate::Check;
use graven_domain::pipeline::{Evaluation, PipelinePlan};
use graven_values::{ExecutionId, Hash, Result, WorkerId};
use serde::Deserialize;
use serde_json::json;

use crate::model::{self, Model};
use crate::run::Attempt;
use crate::{Client, wire};

#[derive(Deserialize)]
pub struct Execution {
    pub evaluation: Option<Evaluation>,
    pub commit: Option<Hash>,
    #[serde(deserialize_with = "wire::key")]
    pub model: Option<String>,
    pub current: Option<Model>,
}

impl Execution {
    /// The conditions of the gate that did not hold.
    pub fn misses(&self) -> impl Iterator<Item = &Check> {
        self.evaluation.iter().flat_map(|evaluation| &evaluation.checks).filter(|check| !check.held)
    }
}

impl Client {
    pub fn execution(&self, id: ExecutionId) -> Result<Execution> {
        let query = format!(
            "query($key: String!) {{ execution(key: $key) {{
                evaluation {{ model metrics checks {{ condition value bound held }} }} commit model {{ key }} current {} }} }}",
            model::fields()
        );
        self.ask(&query, json!({"key": id}), "/execution")
    }

    pub fn start_execution(&self, plan: &PipelinePlan, worker: WorkerId) -> Result<ExecutionId> {
        let mutation = "mutation($plan: PipelineInput!, $worker: String!, $options: WriteOptions) {
            startExecution(plan: $plan, worker: $worker, options: $options) { key } }";
        self.write(mutation, json!({"plan": plan, "worker": worker}), "/startExecution/key")
    }

    pub fn start_step(&self, id: ExecutionId, name: &str) -> Result<Attempt> {
        let mutation = "mutation($execution: String!, $name: String!, $options: WriteOptions) {
            startStep(execution: $execution, name: $name, options: $options) { key } }";
        let run = self.write(mutation, json!({"execution": id, "name": name}), "/startStep/key")?;
        Ok(Attempt { run, attempt: 1 })
    }

    pub fn merge_execution(&self, id: ExecutionId) -> Result<()> {
        let mutation = "mutation($execution: String!, $options: WriteOptions) {
            mergeExecution(execution: $execution, options: $options) { position } }";
        self.tell(mutation, json!({"execution": id}))
    }

    pub fn fail_execution(&self, id: ExecutionId, reason: &str) -> Result<()> {
        let mutation = "mutation($execution: String!, $reason: String!, $options: WriteOptions) {
            failExecution(execution: $execution, reason: $reason, options: $options) { position } }";
        self.tell(mutation, json!({"execution": id, "reason": reason}))
    }
}
