//! A user's own sampler: a program that is told the study's history, and asked for points, in JSON lines.

use std::time::Duration;

use graven_client::audit::Event;
use graven_client::trial::Offer;
use graven_domain::Decide;
use graven_domain::study::Study;
use graven_host::Coprocess;
use graven_values::{Error, Params, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Crew;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// Started when its first turn comes.
#[derive(Default)]
pub struct OwnSampler {
    program: Option<Coprocess>,
    /// The position and the stream version of the last event that it was told of.
    told: (u64, u64),
}

#[derive(Deserialize)]
struct Answer {
    params: Params,
}

impl OwnSampler {
    pub(super) fn offer(&mut self, crew: &Crew) -> Result<Offer> {
        let spawn = || {
            let command = crew.job.sampler.as_ref().ok_or_else(|| {
                Error::conflict("the study needs a sampler command that its file here lacks")
            })?;
            Coprocess::spawn(command, &crew.inputs.folder)
        };
        let program = self.program.take().map_or_else(spawn, Ok)?;
        let (program, told) = (self.program.insert(program), &mut self.told);
        crew.client.events(None, Some(&Study::stream(&crew.study.study)), told.0, |events| {
            events.iter().try_for_each(|event| {
                *told = (event.position, event.version);
                message(crew, event).map_or(Ok(()), |message| program.send(&message))
            })
        })?;
        program.send(&json!({"type": "ask"}))?;
        let Answer { params } = program.receive(ANSWER_TIMEOUT, &crew.stop.0)?;
        Ok(Offer { params, seen: told.1 })
    }
}

fn message(crew: &Crew, Event { kind, data, .. }: &Event) -> Option<Value> {
    let tuning = &data["tuning"];
    Some(match kind.as_str() {
        "StudyCreated" | "StudyEdited" => {
            json!({"type": "study", "objectives": crew.study.objectives, "space": tuning["space"]["space"], "seed": tuning["settings"]["seed"]})
        }
        "TrialSampled" => json!({"type": "trial", "number": data["number"], "params": data["params"]}),
        "TrialFinished" => {
            json!({"type": "result", "number": data["number"], "status": data["status"], "values": data["values"]})
        }
        _ => return None,
    })
}
