//! The one append that keeps what an execution made, or throws it away.

use graven_domain::Position;
use graven_domain::metric::Metrics;
use graven_domain::model::{Model, ModelCommand, ModelVersion};
use graven_domain::pipeline::{
    Ending, Execution, ExecutionCommand, ExecutionEvent, Product, Progress, branch_of,
};
use graven_domain::run::Run;
use graven_store::Decision;
use graven_values::{ExecutionId, Hash, Result, RunId, Stored};

use super::{check_model, head};
use crate::dataset::Merge;
use crate::study::verdict;
use crate::{Session, WriteOptions, dataset, run, study};

impl Session {
    /// Records that the gate was passed, merges the data and registers the model: all, or none.
    pub fn merge_execution(&self, id: ExecutionId, options: WriteOptions) -> Result<Position> {
        if let Some(first) = self.repeated(&options)? {
            return Ok(first.position);
        }
        let view = self.execution(id)?;
        let progress = view.state.progress()?;
        progress.check_complete()?;
        let keep = move |tx: &mut Decision, merges| keep(tx, id, merges);
        Ok(self
            .merge(&progress.plan.datasets(), &branch_of(id), progress.trained_on, &options.about(id), keep)?
            .position)
    }

    pub fn fail_execution(&self, id: ExecutionId, reason: String, options: WriteOptions) -> Result<Position> {
        Ok(self.append(&options.about(id), move |tx| fail(tx, id, &reason))?.position)
    }

    /// Gives up an execution that failed, and deletes what it kept for a resume.
    pub fn discard_execution(&self, id: ExecutionId, options: WriteOptions) -> Result<Position> {
        const REASON: &str = "a user discarded it";
        self.execution(id)?;
        let appended = self.append(&options.about(id), move |tx| {
            tx.execute::<Execution>(&id, ExecutionCommand::Discard { reason: REASON.to_owned() })?;
            throw_away(tx, id, REASON)
        });
        Ok(appended?.position)
    }
}

fn progress(tx: &mut Decision, id: ExecutionId) -> Result<Progress> {
    tx.state::<Execution>(&id)?.progress().cloned()
}

fn keep(tx: &mut Decision, id: ExecutionId, merges: Vec<Merge>) -> Result<()> {
    let progress = progress(tx, id)?;
    check_model(tx, &progress.plan)?;
    let current = crate::erase::model_in_use(tx, &progress.plan.name)?;
    tx.execute::<Execution>(&id, ExecutionCommand::Pass { current })?;
    let commits = merges.iter().map(|merge| merge.commit(tx)).collect::<Result<Vec<_>>>()?;
    let merged = merges.into_iter().zip(commits).next();
    let commit = merged.as_ref().map(|(_, commit)| *commit);
    let version =
        progress.model.as_ref().map(|model| register(tx, id, &progress, model, merged)).transpose()?;
    tx.execute::<Execution>(&id, ExecutionCommand::Keep { commit, version })?;
    let kept: Vec<_> = progress.model.iter().chain(&progress.tested).map(|product| product.run).collect();
    drop_models(tx, &progress, &kept)
}

fn register(
    tx: &mut Decision,
    id: ExecutionId,
    progress: &Progress,
    product: &Product,
    merged: Option<(Merge, Hash)>,
) -> Result<u32> {
    let (plan, run) = (&progress.plan, tx.state::<Run>(&product.run)?.started()?);
    let (metadata, setup, own_metrics) = (run.params.clone(), run.setup.clone(), run.metrics.clone());
    let mut model = ModelVersion {
        run: Some(product.run),
        study: progress.studies.last().cloned(),
        execution: Some(id),
        derived_from: progress.tested.clone().filter(|tested| tested != product).map(|tested| tested.files),
        metrics: progress.evaluation.as_ref().map_or(own_metrics, |evaluation| evaluation.metrics.clone()),
        table: plan.table.clone(),
        metadata,
        setup,
        ..ModelVersion::of(product.files.clone())
    };
    if let Some((merge, commit)) = merged {
        model.trained_on = Some(merge.trained_on);
        (model.merged_as, model.evaluation_data) = (Some(commit), merge.evaluation);
    }
    let version = tx.state::<Model>(&plan.name)?.next_version();
    tx.execute::<Model>(&plan.name, ModelCommand::Register { model: Box::new(model) }).map(|_| version)
}

pub(crate) fn complete_step(
    tx: &mut Decision,
    id: ExecutionId,
    metrics: Metrics,
    files: Option<Stored>,
) -> Result<()> {
    let plan = progress(tx, id)?.plan;
    let data = head(tx, id, &plan)?;
    match tx.execute::<Execution>(&id, ExecutionCommand::CompleteStep { metrics, files, data })?.pop() {
        Some(ExecutionEvent::ExecutionFinished { ending: Ending::Discarded { reason } }) => {
            throw_away(tx, id, &reason)
        }
        _ => Ok(()),
    }
}

/// An execution that can be resumed keeps its branch, and the models of the steps that completed.
pub(crate) fn fail(tx: &mut Decision, id: ExecutionId, reason: &str) -> Result<()> {
    if tx.execute::<Execution>(&id, ExecutionCommand::Fail { reason: reason.to_owned() })?.is_empty() {
        return Ok(());
    }
    let progress = progress(tx, id)?;
    progress.studies.iter().try_for_each(|name| study::finish(tx, name, reason))?;
    progress.steps.iter().try_for_each(|step| run::stop(tx, step.run, reason))?;
    if progress.is_resumable() { Ok(()) } else { throw_away(tx, id, reason) }
}

/// The data and the models go. Their hashes, the parameters and the metrics stay in the log.
fn throw_away(tx: &mut Decision, id: ExecutionId, reason: &str) -> Result<()> {
    let progress = progress(tx, id)?;
    progress.plan.datasets().iter().try_for_each(|name| dataset::discard(tx, name, branch_of(id), reason))?;
    drop_models(tx, &progress, &[])
}

/// Those of its trials too, since the step that ran them holds a copy of the best.
fn drop_models(tx: &mut Decision, progress: &Progress, kept: &[RunId]) -> Result<()> {
    progress.studies.iter().try_for_each(|study| verdict::drop_all_models(tx, study))?;
    let runs = progress.steps.iter().map(|step| &step.run).chain(&progress.crashed);
    runs.filter(|id| !kept.contains(id)).try_for_each(|id| run::drop_files(tx, *id))
}
