//! How a worker gets its trials.

use graven_api::MAX_PAGE;
pub use graven_app::Blank;
use graven_domain::Record;
use graven_domain::job::{Source, WarmStart};
use graven_domain::metric::Metrics;
use graven_domain::run::{RunStatus, Script, Tags};
use graven_values::{Code, Error, Hash, Name, OrFail, PackId, Params, Result, RunId, Space, WorkerId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Client;
use crate::run::Attempt;
use crate::study::named;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrialRequest {
    /// Use these parameters, and no sampler.
    pub params: Option<Params>,
    pub offer: Option<Offer>,
    pub queued_only: bool,
    /// The worker has no room for a trial now, and asks only whether the study is done.
    pub busy: bool,
    pub source: Option<Hash>,
    pub blank: Blank,
    pub script: Option<Script>,
    pub warm_start: Option<WarmStart>,
}

/// A point from the user's own sampler, which had read the study's stream up to version `seen`.
#[derive(Serialize)]
pub struct Offer {
    pub params: Params,
    pub seen: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    #[serde(flatten)]
    pub attempt: Attempt,
    pub number: u64,
    pub params: Params,
    pub warm_start: Option<String>,
    pub fixed: bool,
}

/// What a script reads of a trial.
#[derive(Serialize, Deserialize)]
pub struct Tried {
    pub run: RunId,
    pub number: u64,
    #[serde(deserialize_with = "crate::wire::lower")]
    pub status: RunStatus,
    pub reason: Option<String>,
    pub params: Params,
    pub metrics: Metrics,
    pub tags: Tags,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

const TRIED: &str = "{ run: key number status reason params metrics tags started ended }";

pub enum Next {
    Run(Trial),
    Wait,
    NeedsOffer,
    Done,
}

impl Client {
    pub fn start_trial(&self, study: &Name, worker: WorkerId, request: &TrialRequest) -> Result<Next> {
        #[derive(Deserialize)]
        struct Answer {
            next: String,
            trial: Option<Trial>,
        }
        let arguments =
            [named(study), ("worker", "String!", json!(worker)), ("request", "TrialRequest", json!(request))];
        let Answer { next, trial } = self.write(
            "startTrial",
            arguments,
            "{ next trial { run attempt number params warmStart fixed } }",
            "",
        )?;
        match (trial, next.as_str()) {
            (Some(trial), _) => Ok(Next::Run(trial)),
            (None, "WAIT") => Ok(Next::Wait),
            (None, "NEEDS_OFFER") => Ok(Next::NeedsOffer),
            (None, "DONE") => Ok(Next::Done),
            (None, other) => {
                Err(Error::invalid(format!("the server answered {other}, which is new to this graven"))
                    .hint("upgrade graven"))
            }
        }
    }

    /// The last value of the top N, once the study has that many.
    pub fn value_to_beat(&self, study: &Name) -> Result<Option<f64>> {
        let answer: Value = self.of_study(study, "{ keeps top { value } }", "")?;
        Ok(answer["keeps"]
            .as_u64()
            .and_then(|keeps| answer["top"][keeps.checked_sub(1)? as usize]["value"].as_f64()))
    }

    /// The trials after a cursor, each with its own.
    pub fn trials(&self, study: &Name, mut after: Option<String>) -> Result<Vec<(String, Tried)>> {
        #[derive(Deserialize)]
        struct Edge {
            cursor: String,
            node: Tried,
        }
        let query = format!(
            "query($study: String!, $after: String) {{ study(name: $study) {{
                trials(first: {MAX_PAGE}, after: $after) {{ edges {{ cursor node {TRIED} }} }} }} }}"
        );
        let mut all = vec![];
        loop {
            let page: Vec<Edge> =
                self.ask(&query, json!({"study": study, "after": after}), "/study/trials/edges")?;
            after = page.get(MAX_PAGE - 1).map(|last| last.cursor.clone());
            all.extend(page.into_iter().map(|edge| (edge.cursor, edge.node)));
            if after.is_none() {
                return Ok(all);
            }
        }
    }

    /// The Pareto front, which with one objective is the best trial.
    pub fn best_trials(&self, study: &Name) -> Result<Vec<Tried>> {
        #[derive(Deserialize)]
        struct Best {
            run: Tried,
        }
        let front: Vec<Best> =
            self.of_study(study, &format!("{{ paretoFront {{ run {TRIED} }} }}"), "/paretoFront")?;
        Ok(front.into_iter().map(|best| best.run).collect())
    }

    /// The parameters of the latest trials that completed.
    pub fn latest_completed(&self, study: &Name, most: usize) -> Result<Vec<Params>> {
        let fields =
            format!("{{ trials(status: COMPLETED, first: {most}, reverse: true) {{ nodes {TRIED} }} }}");
        let trials: Vec<Tried> = self.of_study(study, &fields, "/trials/nodes")?;
        Ok(trials.into_iter().map(|trial| trial.params).collect())
    }

    pub fn declared_space(&self, study: &Name) -> Result<Space> {
        self.of_study(study, "{ declaredSpace }", "/declaredSpace")
    }

    pub fn study_records(&self, study: &Name, after: u64, most: usize) -> Result<Vec<Record>> {
        let texts: Vec<String> =
            self.of_study(study, &format!("{{ records(after: {after}, first: {most}) }}"), "/records")?;
        texts
            .iter()
            .map(|text| serde_json::from_str(text).or_fail(Code::Unavailable, "cannot read an event"))
            .collect()
    }

    /// Whether the trial is to be pruned, for what it reported after a position.
    pub fn prunes(&self, run: RunId, after: u64) -> Result<bool> {
        let query = "query($key: String!, $after: Long!) { run(key: $key) { prune(after: $after) } }";
        self.ask(query, json!({"key": run, "after": after}), "/run/prune")
    }

    pub fn source_packs(&self, study: &Name) -> Result<Vec<PackId>> {
        self.of_study(study, "{ sourcePacks }", "/sourcePacks")
    }

    pub fn store_source(&self, study: &Name, source: &Source) -> Result<()> {
        self.tell("storeSource", [named(study), ("source", "SourceInput!", json!(source))])
    }
}
