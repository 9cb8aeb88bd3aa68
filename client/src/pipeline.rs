//! Executions.

use graven_domain::gate::Check;
use graven_domain::pipeline::{Evaluation, PipelinePlan};
use graven_values::{ExecutionId, Hash, Result, WorkerId};
use serde::Deserialize;
use serde_json::json;

use crate::client::Argument;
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
        self.write(
            "startExecution",
            [("plan", "PipelineInput!", json!(plan)), ("worker", "String!", json!(worker))],
            "{ key }",
            "/key",
        )
    }

    pub fn start_step(&self, id: ExecutionId, name: &str) -> Result<Attempt> {
        let run =
            self.write("startStep", [keyed(id), ("name", "String!", json!(name))], "{ key }", "/key")?;
        Ok(Attempt { run, attempt: 1 })
    }

    pub fn merge_execution(&self, id: ExecutionId) -> Result<()> {
        self.tell("mergeExecution", [keyed(id)])
    }

    pub fn fail_execution(&self, id: ExecutionId, reason: &str) -> Result<()> {
        self.tell("failExecution", [keyed(id), ("reason", "String!", json!(reason))])
    }
}

fn keyed(id: ExecutionId) -> Argument {
    ("execution", "String!", json!(id))
}
