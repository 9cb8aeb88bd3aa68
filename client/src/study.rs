//! Studies.

use graven_domain::study::StudyPlan;
use graven_values::{Name, Params, Real, Result, RunId, WorkerId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::run::Attempt;
use crate::{Client, wire};

#[derive(Deserialize)]
pub struct Trial {
    #[serde(flatten)]
    pub attempt: Attempt,
    pub number: u64,
    pub params: Params,
}

#[derive(Serialize, Deserialize)]
pub struct Ranked {
    #[serde(deserialize_with = "wire::key")]
    pub run: Option<RunId>,
    pub number: u64,
    pub value: Real,
    pub params: Params,
    #[serde(deserialize_with = "wire::key")]
    pub model: Option<String>,
}

impl Client {
    pub fn create_study(&self, name: &Name, plan: &StudyPlan) -> Result<()> {
        let mutation = "mutation($name: String!, $plan: StudyInput!, $options: WriteOptions) {
            createStudy(name: $name, plan: $plan, options: $options) { position } }";
        let mut input = json!(plan);
        for (objective, index) in plan.objectives.iter().zip(0..) {
            input["objectives"][index]["direction"] = wire::upper(objective.direction).into();
        }
        self.tell(mutation, json!({"name": name, "plan": input}))
    }

    /// Without `params`, the study's sampler chooses. None if it has nothing left to try.
    pub fn start_trial(
        &self,
        study: &Name,
        worker: WorkerId,
        params: Option<&Params>,
    ) -> Result<Option<Trial>> {
        let mutation = "mutation($study: String!, $worker: String!, $params: JSON, $options: WriteOptions) {
            startTrial(study: $study, worker: $worker, params: $params, options: $options) {
                trial { run attempt number params } } }";
        self.write(mutation, json!({"study": study, "worker": worker, "params": params}), "/startTrial/trial")
    }

    pub fn finish_study(&self, study: &Name, reason: &str) -> Result<()> {
        let mutation = "mutation($study: String!, $reason: String!, $options: WriteOptions) {
            finishStudy(study: $study, reason: $reason, options: $options) { position } }";
        self.tell(mutation, json!({"study": study, "reason": reason}))
    }

    /// Without `n`, as many as the study keeps.
    pub fn top(&self, study: &Name, n: Option<u32>) -> Result<Vec<Ranked>> {
        let query = "query($study: String!, $n: Int) {
            study(name: $study) { top(n: $n) { run { key } number value params model { key } } } }";
        self.ask(query, json!({"study": study, "n": n}), "/study/top")
    }
}
