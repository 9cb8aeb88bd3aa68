//! How a worker gets its trials.

use graven_domain::job::Source;
use graven_values::{Error, Hash, Name, PackId, Params, Result, WorkerId};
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
}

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
            "{ next trial { run attempt number params warmStart } }",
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

    pub fn source_packs(&self, study: &Name) -> Result<Vec<PackId>> {
        self.of_study(study, "{ sourcePacks }", "/sourcePacks")
    }

    pub fn store_source(&self, study: &Name, source: &Source) -> Result<()> {
        self.tell("storeSource", [named(study), ("source", "SourceInput!", json!(source))])
    }
}
