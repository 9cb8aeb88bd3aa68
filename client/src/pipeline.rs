//! Executions.

use graven_domain::dataset::Beside;
use graven_domain::gate::{Check, Condition};
use graven_domain::job::Source;
use graven_domain::pipeline::{Confusion, Evaluation, Intake, Keeps, PipelinePlan, branch_of};
use graven_domain::run::RunStatus;
use graven_values::{ExecutionId, Hash, Name, PackId, Params, Result, RunId, Stored, WorkerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::Argument;
use crate::model::{self, Model};
use crate::run::Attempt;
use crate::wire::{FILES, PAGE_INFO};
use crate::{Client, wire};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Running,
    Merged,
    Completed,
    Discarded,
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct Execution {
    pub execution: ExecutionId,
    pub pipeline: Name,
    #[serde(deserialize_with = "wire::lower")]
    pub status: Status,
    pub reason: Option<String>,
    pub resumable: bool,
    pub params: Params,
    #[serde(deserialize_with = "wire::lower")]
    pub keeps: Keeps,
    pub file: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub base: Option<Hash>,
    pub intake: Option<Intake>,
    /// The temporary commit that holds the data as the last good step left it.
    #[serde(skip_serializing)]
    pub data: Option<Hash>,
    /// The model as the steps so far have left it.
    #[serde(skip_serializing)]
    pub product: Option<Stored>,
    #[serde(skip_serializing)]
    pub steps: Vec<Step>,
    pub evaluation: Option<Evaluation>,
    pub commit: Option<Hash>,
    #[serde(deserialize_with = "wire::key")]
    pub model: Option<String>,
    #[serde(skip_serializing)]
    pub current: Option<Model>,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub require: Option<Vec<Condition>>,
    pub command: Vec<String>,
    pub commit: Option<Hash>,
    /// Absent until it starts.
    pub run: Option<StepRun>,
}

#[derive(Serialize, Deserialize)]
pub struct StepRun {
    pub run: RunId,
    #[serde(deserialize_with = "wire::lower")]
    pub status: RunStatus,
    pub source: Option<Source>,
}

/// An execution, as the worker that drives it names it.
#[derive(Clone, Copy, Serialize)]
pub struct Driven {
    pub execution: ExecutionId,
    pub worker: WorkerId,
}

impl Execution {
    /// The conditions of the gate that did not hold.
    pub fn misses(&self) -> impl Iterator<Item = &Check> {
        self.evaluation.iter().flat_map(|evaluation| &evaluation.checks).filter(|check| !check.held)
    }

    pub fn completed_steps(&self) -> usize {
        let completed =
            |step: &&Step| step.run.as_ref().is_some_and(|run| run.status == RunStatus::Completed);
        self.steps.iter().take_while(completed).count()
    }
}

impl Driven {
    fn argument(self) -> Argument {
        ("driver", "Driver!", json!(self))
    }
}

fn fields() -> String {
    format!(
        "{{ execution: key pipeline status reason resumable params keeps file started ended base data product {FILES}
            intake {{ files bytes list {FILES} }}
            steps {{ name require command commit run {{ run: key status source {{ tree {FILES} commit edited }} }} }}
            evaluation {{ model metrics checks {{ condition value bound held }} confusion {{ classes counts }} }}
            commit model {{ key }} current {} }}",
        model::fields()
    )
}

impl Client {
    pub fn execution(&self, id: ExecutionId) -> Result<Execution> {
        let query = format!("query($key: String!) {{ execution(key: $key) {} }}", fields());
        self.ask(&query, json!({"key": id}), "/execution")
    }

    /// Newest first.
    pub fn executions(&self, pipeline: Option<&Name>) -> Result<Vec<Execution>> {
        let query = format!(
            "query($pipeline: String, $first: Int, $after: String) {{
                executions(pipeline: $pipeline, first: $first, after: $after, reverse: true) {{ {PAGE_INFO} nodes {} }} }}",
            fields()
        );
        self.all(&query, json!({"pipeline": pipeline}), "/executions")
    }

    /// The lists of the input files that the pipeline's merged executions took in.
    pub fn taken_input(&self, pipeline: &Name) -> Result<Vec<Stored>> {
        let query = format!("query($pipeline: String!) {{ takenInput(pipeline: $pipeline) {FILES} }}");
        self.ask(&query, json!({"pipeline": pipeline}), "/takenInput")
    }

    pub fn pipeline_packs(&self, pipeline: &Name) -> Result<Vec<PackId>> {
        let query = "query($pipeline: String!) { pipelinePacks(pipeline: $pipeline) }";
        self.ask(query, json!({"pipeline": pipeline}), "/pipelinePacks")
    }

    pub fn start_execution(&self, plan: &PipelinePlan, worker: WorkerId) -> Result<ExecutionId> {
        let mut input = json!(plan);
        input["keeps"] = wire::upper(plan.keeps).into();
        self.write(
            "startExecution",
            [("plan", "PipelineInput!", input), ("worker", "String!", json!(worker))],
            "{ key }",
            "/key",
        )
    }

    pub fn resume_execution(&self, driven: Driven) -> Result<()> {
        self.tell("resumeExecution", [driven.argument()])
    }

    pub fn commit_step(
        &self,
        driven: Driven,
        dataset: &Name,
        tree: &Stored,
        beside: &Beside,
        message: &str,
    ) -> Result<()> {
        let commit =
            crate::dataset::commit_input(dataset, &branch_of(driven.execution), tree, beside, message);
        self.tell("commitStep", [driven.argument(), commit])
    }

    pub fn take_input(&self, driven: Driven, intake: &Intake) -> Result<()> {
        self.tell("takeInput", [driven.argument(), ("intake", "IntakeInput!", json!(intake))])
    }

    pub fn start_step(
        &self,
        driven: Driven,
        name: &str,
        command: &[String],
        source: Option<&Source>,
    ) -> Result<Attempt> {
        let arguments = [
            driven.argument(),
            ("name", "String!", json!(name)),
            ("command", "[String!]!", json!(command)),
            ("source", "SourceInput", json!(source)),
        ];
        Ok(Attempt { run: self.write("startStep", arguments, "{ key }", "/key")?, attempt: 1 })
    }

    pub fn record_confusion(&self, driven: Driven, confusion: &Confusion) -> Result<()> {
        self.tell("recordConfusion", [driven.argument(), ("confusion", "ConfusionInput!", json!(confusion))])
    }

    pub fn merge_execution(&self, id: ExecutionId) -> Result<()> {
        self.tell("mergeExecution", [keyed(id)])
    }

    pub fn fail_execution(&self, id: ExecutionId, reason: &str) -> Result<()> {
        self.tell("failExecution", [keyed(id), ("reason", "String!", json!(reason))])
    }

    pub fn discard_execution(&self, id: ExecutionId) -> Result<()> {
        self.tell("discardExecution", [keyed(id)])
    }
}

fn keyed(id: ExecutionId) -> Argument {
    ("execution", "String!", json!(id))
}
