//! A study: trials over a space, numbered from 0.

mod merge;
mod plan;
mod progress;
mod standings;

use graven_values::{Error, Name, Params, Real, Result, RunId};
use serde::{Deserialize, Serialize};

pub use self::merge::Declared;
pub use self::plan::{PinnedData, Prior, StudyPlan, Tuning, judge, values};
pub use self::progress::{Due, OpenTrial, Progress, Queued};
pub use self::standings::{Standing, Standings};
use crate::job::Source;
use crate::run::{Description, RunStatus, Tags};

const MAX_QUEUE: usize = 10_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Study(Option<Progress>);

pub enum StudyCommand {
    Create {
        plan: Box<StudyPlan>,
        tuning: Box<Tuning>,
    },
    /// `declared` comes with an edit that was made in the study's file.
    Edit {
        tuning: Box<Tuning>,
        declared: Option<Box<Declared>>,
        reason: String,
    },
    StoreSource {
        source: Source,
    },
    Enqueue {
        trial: Queued,
    },
    Sample {
        run: RunId,
        params: Params,
        sampler: String,
    },
    Interrupt {
        number: u64,
    },
    Revise {
        number: u64,
        params: Params,
    },
    Tag {
        tags: Tags,
    },
    Retry {
        number: u64,
    },
    FinishTrial {
        number: u64,
        status: RunStatus,
        values: Vec<Real>,
        model: Option<u32>,
    },
    Finish {
        reason: String,
    },
    /// Does nothing if the study has not finished, or has nothing more to do.
    Resume,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum StudyEvent {
    StudyCreated {
        plan: Box<StudyPlan>,
        tuning: Box<Tuning>,
    },
    StudyEdited {
        tuning: Box<Tuning>,
        declared: Option<Box<Declared>>,
        reason: String,
    },
    SourceStored {
        source: Source,
    },
    TrialQueued {
        trial: Queued,
    },
    TrialSampled {
        number: u64,
        run: RunId,
        params: Params,
        sampler: String,
    },
    TrialInterrupted {
        number: u64,
    },
    /// A script asked for other parameters than its trial was offered.
    TrialRevised {
        number: u64,
        params: Params,
    },
    StudyTagged {
        tags: Tags,
    },
    TrialRetried {
        number: u64,
    },
    /// `values` has the last report of each objective, or nothing if one was never reported.
    TrialFinished {
        number: u64,
        run: RunId,
        status: RunStatus,
        values: Vec<Real>,
        model: Option<u32>,
    },
    StudyFinished {
        reason: String,
    },
    StudyResumed {},
}

crate::aggregate!(Study, stream: "study" / Name, command: StudyCommand, event: StudyEvent);

impl Study {
    pub fn progress(&self) -> Result<&Progress> {
        self.0
            .as_ref()
            .ok_or_else(|| Error::not_found("there is no such study").hint("`graven study list` shows them"))
    }

    fn decide(&self, command: StudyCommand) -> Result<Vec<StudyEvent>> {
        match (&self.0, command) {
            (None, StudyCommand::Create { plan, tuning }) => {
                plan.check(&tuning.settings)?;
                Ok(vec![StudyEvent::StudyCreated { plan, tuning }])
            }
            (_, command) => Ok(decide(self.progress()?, command)?.into_iter().collect()),
        }
    }

    fn evolve(&mut self, event: StudyEvent) {
        match (&mut self.0, event) {
            (state, StudyEvent::StudyCreated { plan, tuning }) => {
                *state = Some(Progress::new(*plan, *tuning))
            }
            (Some(study), event) => study.evolve(event),
            (None, _) => {}
        }
    }
}

fn decide(study: &Progress, command: StudyCommand) -> Result<Option<StudyEvent>> {
    Ok(match command {
        StudyCommand::Create { .. } => {
            return Err(Error::conflict("a study of that name exists").hint("choose another name"));
        }
        StudyCommand::Edit { tuning, declared, reason } => {
            study.plan.check(&tuning.settings)?;
            let declared = declared.filter(|declared| **declared != study.declared);
            (*tuning != study.tuning || declared.is_some()).then_some(StudyEvent::StudyEdited {
                tuning,
                declared,
                reason,
            })
        }
        StudyCommand::StoreSource { source } => (study.sources.get(&source.tree.root) != Some(&source))
            .then_some(StudyEvent::SourceStored { source }),
        StudyCommand::Enqueue { .. } if study.queue.len() >= MAX_QUEUE => {
            return Err(Error::invalid(format!("at most {MAX_QUEUE} trials can be queued"))
                .hint("run the study first"));
        }
        StudyCommand::Enqueue { trial } => Some(StudyEvent::TrialQueued { trial }),
        StudyCommand::Sample { run, params, sampler } => {
            Some(StudyEvent::TrialSampled { number: study.sampled, run, params, sampler })
        }
        StudyCommand::Interrupt { number } => Some(StudyEvent::TrialInterrupted { number }),
        StudyCommand::Revise { number, params } => Some(StudyEvent::TrialRevised { number, params }),
        StudyCommand::Tag { tags } => {
            Description { tags: tags.clone(), ..Description::default() }.check()?;
            Some(StudyEvent::StudyTagged { tags })
        }
        StudyCommand::Retry { number } => Some(StudyEvent::TrialRetried { number }),
        StudyCommand::FinishTrial { number, status, values, model } => study
            .open
            .get(&number)
            .map(|trial| StudyEvent::TrialFinished { number, run: trial.run, status, values, model }),
        StudyCommand::Finish { reason } => {
            study.finished.is_none().then_some(StudyEvent::StudyFinished { reason })
        }
        StudyCommand::Resume => {
            (study.finished.is_some() && study.can_go_on()).then_some(StudyEvent::StudyResumed {})
        }
    })
}
