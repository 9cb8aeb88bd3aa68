//! Studies.

use graven_domain::declaration::{Declaration, StopRules};
use graven_domain::job::Job;
use graven_domain::metric::{Metrics, Objective};
use graven_domain::model::DataVersion;
use graven_domain::prune::Pruner;
use graven_domain::run::Tags;
use graven_values::{ExecutionId, Name, Params, Real, Result, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::space::{self, Space, SpaceEdit};
use crate::wire::{FILES, PAGE_INFO};
use crate::{Client, wire};

const RANKED: &str = "{ run { key } number value params metrics model { key } }";
const QUEUED: &str = "{ run params origin }";

#[derive(Serialize, Deserialize)]
pub struct Study {
    pub study: Name,
    #[serde(deserialize_with = "wire::objectives")]
    pub objectives: Vec<Objective>,
    pub space: Space,
    pub tags: Tags,
    #[serde(skip_serializing)]
    pub declared_space: graven_values::Space,
    pub samplers: Vec<String>,
    pub seed: Option<u64>,
    pub pruner: Option<Pruner>,
    pub stop: StopRules,
    pub keeps: u32,
    pub job: Option<Job>,
    pub data: Option<DataVersion>,
    pub validation: Option<DataVersion>,
    pub began_from: Option<Name>,
    pub retrains: Option<Name>,
    pub created: Timestamp,
    /// Why it ended, once it has.
    pub finished: Option<String>,
    pub completed: u64,
    pub pruned: u64,
    pub failed: u64,
    pub stopped: u64,
    pub running: u64,
    pub waiting: u64,
    pub queue: Vec<Queued>,
    #[serde(deserialize_with = "wire::first")]
    pub best: Option<Ranked>,
}

#[derive(Serialize, Deserialize)]
pub struct Ranked {
    #[serde(deserialize_with = "wire::key")]
    pub run: Option<RunId>,
    pub number: u64,
    pub value: Real,
    pub params: Params,
    pub metrics: Metrics,
    #[serde(deserialize_with = "wire::key")]
    pub model: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Queued {
    pub run: RunId,
    pub params: Params,
    pub origin: String,
}

#[derive(Serialize, Deserialize)]
pub struct Importance {
    pub parameter: String,
    pub share: f64,
}

#[derive(Default, PartialEq, Serialize)]
pub struct StudyEdit {
    pub space: SpaceEdit,
    pub declare: Option<graven_values::Space>,
    pub seed: Option<u64>,
    /// `Some(None)` ends the pruning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruner: Option<Option<Pruner>>,
    pub pick: bool,
    pub shrink: bool,
    pub expand: bool,
    pub n: Option<u32>,
    pub samplers: Option<Vec<String>>,
    pub stop: StopRules,
    pub top: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Retraining {
    pub data: String,
    pub n: Option<u32>,
    pub from_weights: bool,
    pub name: Option<Name>,
}

impl Study {
    /// The trials that have ended and count towards the number asked for.
    pub fn trials(&self) -> u64 {
        self.completed + self.pruned + self.failed
    }
}

fn fields() -> String {
    let counts = ["completed", "pruned", "failed", "stopped", "running", "waiting"];
    let counts =
        counts.map(|status| format!("{status}: trialCount(status: {})", wire::upper(status))).join(" ");
    format!(
        "{{ study: name objectives {{ metric direction }} space {} declared_space: declaredSpace tags samplers seed pruner
            stop {{ trials seconds target }} keeps job data {{ dataset commit tree {FILES} }}
            validation {{ dataset commit tree {FILES} }} began_from: beganFrom retrains created finished {counts}
            queue {QUEUED} best: top(n: 1) {RANKED} }}",
        space::FIELDS
    )
}

fn objective_input(Objective { metric, direction }: &Objective) -> Value {
    json!({"metric": metric, "direction": wire::upper(direction)})
}

pub(crate) fn named(study: &Name) -> crate::client::Argument {
    ("study", "String!", json!(study))
}

impl Client {
    pub fn study(&self, name: &Name) -> Result<Study> {
        self.of_study(name, &fields(), "")
    }

    pub(crate) fn of_study<T: serde::de::DeserializeOwned>(
        &self,
        name: &Name,
        fields: &str,
        path: &str,
    ) -> Result<T> {
        let query = format!("query($name: String!) {{ study(name: $name) {fields} }}");
        self.ask(&query, json!({"name": name}), &format!("/study{path}"))
    }

    pub fn studies(&self) -> Result<Vec<Study>> {
        let query = format!(
            "query($first: Int, $after: String) {{ studies(first: $first, after: $after) {{ {PAGE_INFO} nodes {} }} }}",
            fields()
        );
        self.all(&query, json!({}), "/studies")
    }

    /// Without `n`, as many as the study keeps. Without `by`, by its first objective.
    pub fn top(&self, study: &Name, n: Option<u32>, by: Option<&Objective>) -> Result<Vec<Ranked>> {
        let query = format!(
            "query($study: String!, $n: Int, $by: ObjectiveInput) {{ study(name: $study) {{ top(n: $n, by: $by) {RANKED} }} }}"
        );
        self.ask(&query, json!({"study": study, "n": n, "by": by.map(objective_input)}), "/study/top")
    }

    pub fn pareto_front(&self, study: &Name) -> Result<Vec<Ranked>> {
        self.of_study(study, &format!("{{ paretoFront {RANKED} }}"), "/paretoFront")
    }

    pub fn importance(&self, study: &Name) -> Result<Vec<Importance>> {
        self.of_study(study, "{ importance { parameter share } }", "/importance")
    }

    /// Creates the study, or goes on with the one of that name.
    pub fn open_study(
        &self,
        name: &Name,
        declaration: &Declaration,
        execution: Option<ExecutionId>,
    ) -> Result<()> {
        let Declaration { objectives, space, settings, data, validation, from_study } = declaration;
        let study = json!({
            "objectives": objectives.iter().map(objective_input).collect::<Vec<_>>(),
            "space": space, "data": data, "validation": validation, "fromStudy": from_study,
            "samplers": settings.samplers, "seed": settings.seed, "pruner": settings.pruner, "stop": settings.stop,
            "top": settings.top, "pickAfter": settings.pick_after, "job": settings.job,
        });
        self.tell(
            "openStudy",
            [
                ("name", "String!", json!(name)),
                ("study", "StudyInput!", study),
                ("execution", "String", json!(execution)),
            ],
        )
    }

    pub fn edit_study(&self, study: &Name, edit: &StudyEdit) -> Result<()> {
        self.tell("editStudy", [named(study), ("edit", "StudyEdit!", json!(edit))])
    }

    pub fn tag_study(&self, study: &Name, tags: &Tags) -> Result<()> {
        self.tell("tagStudy", [named(study), ("tags", "JSON!", json!(tags))])
    }

    pub fn finish_study(&self, study: &Name, reason: &str) -> Result<()> {
        self.tell("finishStudy", [named(study), ("reason", "String!", json!(reason))])
    }

    pub fn resume_study(&self, study: &Name) -> Result<()> {
        self.tell("resumeStudy", [named(study)])
    }

    pub fn enqueue(&self, study: &Name, combination: Option<&Name>, params: &Params) -> Result<Queued> {
        let arguments =
            [named(study), ("combination", "String", json!(combination)), ("params", "JSON", json!(params))];
        self.write("enqueueTrial", arguments, &format!("{{ trial {QUEUED} }}"), "/trial")
    }

    pub fn fuse(&self, study: &Name, n: Option<u32>) -> Result<Queued> {
        self.write(
            "fuseStudy",
            [named(study), ("n", "Int", json!(n))],
            &format!("{{ trial {QUEUED} }}"),
            "/trial",
        )
    }

    /// Returns the new study's name.
    pub fn retrain(&self, study: &Name, retraining: &Retraining) -> Result<Name> {
        self.write(
            "retrainStudy",
            [named(study), ("retrain", "RetrainInput!", json!(retraining))],
            "{ key }",
            "/key",
        )
    }
}
