//! What stories look events up by. Most events, metrics among them, have no topic.

use graven_values::{ExecutionId, Hash, LearnwareId, Name, RunId};

use crate::Event;
use crate::dataset::DatasetEvent;
use crate::erasure::Erasable;
use crate::market::learnware::LearnwareEvent;
use crate::model::ModelEvent;
use crate::pipeline::ExecutionEvent;
use crate::prediction::PredictionEvent;
use crate::run::{RunEvent, RunStatus};
use crate::space::SpaceEvent;
use crate::study::StudyEvent;

/// Its text is unique, since no name holds an `@`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Topic {
    #[strum(to_string = "model {0}@{1}")]
    Model(Name, u32),
    #[strum(to_string = "changes to {0}@{1}")]
    Changes(Name, u32),
    /// The models that began from this NAME@VERSION.
    #[strum(to_string = "heirs of {0}")]
    Heirs(String),
    #[strum(to_string = "learnware {0}")]
    Learnware(LearnwareId),
    /// The learnwares that were published under this NAME@VERSION.
    #[strum(to_string = "listings of {0}")]
    Listings(String),
    /// The models that were made of this learnware.
    #[strum(to_string = "reusers of {0}")]
    Reusers(String),
    #[strum(to_string = "erasures from {0}")]
    Erasures(Name),
    #[strum(to_string = "commit {0}@{1}")]
    Commit(Name, Hash),
    #[strum(to_string = "branch {0}@{1}")]
    Branch(Name, Name),
    #[strum(to_string = "uses of {0}@{1}")]
    Uses(Name, Hash),
    #[strum(to_string = "predictions of {0}@{1}")]
    Predictions(Name, u32),
    /// The batch jobs that read or made this commit.
    #[strum(to_string = "jobs on {0}@{1}")]
    Jobs(Name, Hash),
    /// The step that left this commit.
    #[strum(to_string = "maker of {0}@{1}")]
    Maker(ExecutionId, Hash),
    #[strum(to_string = "space {0}@{1}")]
    Space(Name, u32),
    #[strum(to_string = "study {0}")]
    Study(Name),
    #[strum(to_string = "edits of {0}")]
    Edits(Name),
    #[strum(to_string = "failures in {0}")]
    Failures(Name),
    /// Its start and its ends, of which a script that was given up for lost has more than one.
    #[strum(to_string = "run {0}")]
    Run(RunId),
    #[strum(to_string = "attempts at {0}")]
    Attempts(RunId),
    #[strum(to_string = "revisions of {0}")]
    Revisions(RunId),
    /// The starts of its executions.
    #[strum(to_string = "pipeline {0}")]
    Pipeline(Name),
    #[strum(to_string = "execution {0}")]
    Execution(ExecutionId),
    #[strum(to_string = "ending of {0}")]
    Ending(ExecutionId),
}

impl Topic {
    pub fn all_of(event: &Event) -> Vec<Self> {
        let mut topics = match event {
            Event::Model(name, event) => of_model(name, event),
            Event::Dataset(name, event) => of_dataset(name, event),
            Event::Study(name, event) => of_study(name, event),
            Event::Execution(id, event) => of_execution(*id, event),
            Event::Run(id, RunEvent::RunStarted { .. } | RunEvent::RunFinished { .. }) => {
                vec![Self::Run(*id)]
            }
            Event::Run(
                id,
                RunEvent::AttemptLost { .. } | RunEvent::RunRetried { .. } | RunEvent::AttemptRevived { .. },
            ) => {
                vec![Self::Attempts(*id)]
            }
            Event::Run(id, RunEvent::RunDescribed { description, .. }) if description.changes_params() => {
                vec![Self::Revisions(*id)]
            }
            Event::NamedSpace(name, SpaceEvent::SpaceDefined { version, .. }) => {
                vec![Self::Space(name.clone(), *version)]
            }
            Event::Learnware(id, LearnwareEvent::LearnwarePublished { listing, .. }) => {
                vec![Self::Learnware(*id), Self::Listings(listing.model.clone())]
            }
            Event::Prediction(_, PredictionEvent::PredictionMade { prediction }) => (prediction.job.iter())
                .flat_map(|job| [&job.data, &job.into])
                .map(|data| Self::Jobs(data.dataset.clone(), data.commit))
                .chain([Self::Predictions(prediction.model.clone(), prediction.version)])
                .collect(),
            Event::Erasure(Erasable::Model(name, version), _) => vec![Self::Changes(name.clone(), *version)],
            _ => vec![],
        };
        topics.sort();
        topics.dedup();
        topics
    }
}

fn of_model(name: &Name, event: &ModelEvent) -> Vec<Topic> {
    let changes = |version: &u32| Topic::Changes(name.clone(), *version);
    match event {
        ModelEvent::ModelRegistered { version, model } => {
            let mut topics = vec![Topic::Model(name.clone(), *version)];
            topics.extend(model.setup.warm_start.clone().map(Topic::Heirs));
            topics.extend(model.reuses().into_iter().map(Topic::Reusers));
            if let Some(data) = &model.trained_on {
                let commits = [data.commit].into_iter().chain(model.merged_as);
                topics.extend(commits.map(|commit| Topic::Uses(data.dataset.clone(), commit)));
            }
            topics
        }
        ModelEvent::AliasMoved { from, to, .. } => from.iter().chain(to).map(changes).collect(),
        ModelEvent::ModelDropped { version, .. } | ModelEvent::ModelDescribed { version, .. } => {
            vec![changes(version)]
        }
        _ => vec![],
    }
}

fn of_dataset(name: &Name, event: &DatasetEvent) -> Vec<Topic> {
    match event {
        DatasetEvent::DatasetCommitted { commit, .. }
        | DatasetEvent::DatasetMerged { commit: Some(commit), .. } => {
            vec![Topic::Commit(name.clone(), commit.id)]
        }
        DatasetEvent::DatasetErased { .. } => vec![Topic::Erasures(name.clone())],
        DatasetEvent::DatasetTempCommitted { branch, commit, .. } => {
            vec![Topic::Commit(name.clone(), commit.id), Topic::Branch(name.clone(), branch.clone())]
        }
        _ => vec![],
    }
}

fn of_study(name: &Name, event: &StudyEvent) -> Vec<Topic> {
    match event {
        StudyEvent::StudyCreated { plan, .. } => (plan.data.iter().chain(&plan.validation))
            .map(|data| Topic::Uses(data.version.dataset.clone(), data.version.commit))
            .chain([Topic::Study(name.clone())])
            .collect(),
        StudyEvent::StudyEdited { .. } => vec![Topic::Edits(name.clone())],
        StudyEvent::TrialFinished { status: RunStatus::Failed, .. } => vec![Topic::Failures(name.clone())],
        _ => vec![],
    }
}

fn of_execution(id: ExecutionId, event: &ExecutionEvent) -> Vec<Topic> {
    let mut topics = vec![Topic::Execution(id)];
    match event {
        ExecutionEvent::ExecutionStarted { plan, base, .. } => {
            topics.push(Topic::Pipeline(plan.name.clone()));
            topics.extend(base.map(|base| Topic::Uses(plan.name.clone(), base)));
        }
        ExecutionEvent::StepCompleted { commit: Some(commit), .. }
        | ExecutionEvent::InputTaken { commit: Some(commit), .. } => topics.push(Topic::Maker(id, *commit)),
        ExecutionEvent::EvaluationFailed { .. } | ExecutionEvent::ExecutionFinished { .. } => {
            topics.push(Topic::Ending(id));
        }
        _ => {}
    }
    topics
}
