//! What a trial's end means: whether it counts, whether its model is kept, and which one makes room.

use graven_domain::model::{Model, ModelCommand, ModelEvent, ModelVersion};
use graven_domain::run::{Outcome, Run, RunStatus};
use graven_domain::study::{Standing, Study, StudyCommand, judge, values};
use graven_store::Decision;
use graven_values::{Name, Result, RunId};

use crate::run;

/// The outcome as the study counts it, and whether the trial enters the top N.
pub fn weigh(
    tx: &mut Decision,
    name: &Name,
    number: u64,
    id: RunId,
    outcome: Outcome,
) -> Result<(Outcome, bool)> {
    let metrics = tx.state::<Run>(&id)?.started()?.metrics.clone();
    let study = tx.state::<Study>(name)?.progress()?;
    let outcome = judge(&study.plan.objectives, outcome, &metrics);
    let standing = Standing::new(number, study.plan.losses(&values(&study.plan.objectives, &metrics)));
    let ranks = outcome == Outcome::Completed && study.standings.admits(&standing, study.tuning.settings.top);
    Ok((outcome, ranks))
}

/// Tells the study that the run has ended. Its files, if it kept any, become a version of the
/// model that is named after the study.
pub fn record(tx: &mut Decision, name: &Name, number: u64, id: RunId, status: RunStatus) -> Result<()> {
    let run = tx.state::<Run>(&id)?.started()?;
    let (metrics, metadata, setup, files) =
        (run.metrics.clone(), run.params.clone(), run.setup.clone(), run.files.clone());
    let study = tx.state::<Study>(name)?.progress()?;
    let (values, before): (_, Vec<_>) =
        (values(&study.plan.objectives, &metrics), study.standings.models().collect());
    let mut model = None;
    if let Some(files) = files {
        let trained_on = study.plan.data.clone().map(|data| data.version);
        let evaluation_data = study.plan.validation.clone().map(|data| data.version.tree);
        let (run, study) = (Some(id), Some(name.clone()));
        let version = ModelVersion {
            run,
            study,
            trained_on,
            evaluation_data,
            metrics,
            metadata,
            setup,
            ..ModelVersion::of(files)
        };
        model = Some(tx.state::<Model>(name)?.next_version());
        tx.execute::<Model>(name, ModelCommand::Register { model: Box::new(version) })?;
    }
    tx.execute::<Study>(name, StudyCommand::FinishTrial { number, status, values, model })?;
    let after: Vec<_> = tx.state::<Study>(name)?.progress()?.standings.models().collect();
    drop_models(tx, name, before.into_iter().filter(|version| !after.contains(version)))
}

pub fn drop_all_models(tx: &mut Decision, name: &Name) -> Result<()> {
    let versions: Vec<_> = tx.state::<Study>(name)?.progress()?.standings.models().collect();
    drop_models(tx, name, versions)
}

fn drop_models(tx: &mut Decision, name: &Name, versions: impl IntoIterator<Item = u32>) -> Result<()> {
    versions.into_iter().try_for_each(|version| {
        match tx.execute::<Model>(name, ModelCommand::Drop { version })?.pop() {
            Some(ModelEvent::ModelDropped { run: Some(owner), .. }) => run::drop_files(tx, owner),
            _ => Ok(()),
        }
    })
}
