//! Executions: their steps, and the one append that keeps or throws away what they made.

use graven_blocks::Reader;
use graven_domain::dataset::{Dataset, DatasetCommand};
use graven_domain::metric::Metrics;
use graven_domain::model::{DataVersion, Model, ModelCommand, ModelVersion};
use graven_domain::pipeline::{Ending, Execution, ExecutionCommand, ExecutionEvent, PipelinePlan, branch_of};
use graven_domain::run::{Run, RunCommand, Setup, Subject};
use graven_domain::{Event, Position};
use graven_projections::pipeline::ExecutionView;
use graven_projections::{Page, Slice};
use graven_store::Decision;
use graven_values::{Error, ExecutionId, Name, Params, Result, RunId, Stored, WorkerId};

use crate::dataset::Merge;
use crate::session::answer;
use crate::{Session, WriteOptions, Written, dataset, run, study};

impl Session {
    pub fn execution(&self, id: ExecutionId) -> Result<ExecutionView> {
        self.read(|db| db.execution(id))?
            .ok_or_else(|| Error::not_found(format!("there is no execution {id}")))
    }

    pub fn executions(&self, slice: Slice) -> Result<Page<ExecutionView>> {
        self.tidy()?;
        self.read(|db| db.executions(slice))
    }

    /// Opens the execution's branch too.
    pub fn start_execution(
        &self,
        plan: PipelinePlan,
        worker: WorkerId,
        options: WriteOptions,
    ) -> Result<Written<ExecutionId>> {
        self.check_dataset(&plan)?;
        self.app.tidy(Some(worker))?;
        let id = ExecutionId::random();
        let appended = self.append(&options.about(id), move |tx| {
            check_model(tx, &plan)?;
            let name = plan.name.clone();
            let current = tx.state::<Model>(&name)?.in_use();
            tx.execute::<Execution>(&id, ExecutionCommand::Start { plan, worker, current })?;
            tx.execute::<Dataset>(&name, DatasetCommand::OpenBranch { branch: branch_of(id) }).map(drop)
        })?;
        answer(&appended, |event| match event {
            Event::Execution(id, ExecutionEvent::ExecutionStarted { .. }) => Some(id),
            _ => None,
        })
    }

    /// A table replaces all that its dataset holds, so that must be the table itself, or the one that
    /// the model of this name was fitted on.
    fn check_dataset(&self, plan: &PipelinePlan) -> Result<()> {
        let (name, Some(table)) = (&plan.name, &plan.table) else { return Ok(()) };
        let (model, main) = self.read(|db| Ok((db.model_state(name)?, db.main(name)?)))?;
        let Some(main) = main.map(|view| view.commit) else { return Ok(()) };
        let tree = Reader::open(self, &main.tree.packs)?.tree(main.tree.root)?;
        let is_ours = model.is_some() || tree.files().any(|(_, file)| file.hash == table.hash);
        if is_ours && tree.entries().len() <= 1 { Ok(()) } else { Err(taken(name, "other data")) }
    }

    pub fn start_step(&self, id: ExecutionId, name: String, options: WriteOptions) -> Result<Written<RunId>> {
        let appended = self.append(&options.about(id), move |tx| {
            let (run, worker) = (RunId::random(), tx.state::<Execution>(&id)?.progress()?.worker);
            tx.execute::<Execution>(&id, ExecutionCommand::StartStep { name: name.clone(), run })?;
            let subject = Subject::Step { execution: id, name };
            tx.create::<Run>(
                &run,
                RunCommand::Start { subject, params: Params::new(), worker, setup: Setup::default() },
            )
            .map(drop)
        })?;
        answer(&appended, |event| match event {
            Event::Execution(_, ExecutionEvent::StepStarted { run, .. }) => Some(run),
            _ => None,
        })
    }

    /// Records that the gate was passed, merges the data and registers the model: all, or none.
    pub fn merge_execution(&self, id: ExecutionId, options: WriteOptions) -> Result<Position> {
        if let Some(first) = self.repeated(&options)? {
            return Ok(first.position);
        }
        let view = self.execution(id)?;
        let progress = view.state.progress()?;
        progress.result()?;
        Ok(self
            .merge(
                std::slice::from_ref(&progress.plan.name),
                &branch_of(id),
                &options.about(id),
                move |tx, mut merges| keep(tx, id, merges.remove(0)),
            )?
            .position)
    }

    pub fn fail_execution(&self, id: ExecutionId, reason: String, options: WriteOptions) -> Result<Position> {
        Ok(self.append(&options.about(id), move |tx| fail(tx, id, &reason))?.position)
    }
}

fn check_model(tx: &mut Decision, plan: &PipelinePlan) -> Result<()> {
    tx.state::<Model>(&plan.name)?
        .clash(plan.table.as_ref())
        .map_or(Ok(()), |what| Err(taken(&plan.name, &what)))
}

fn taken(name: &Name, what: &str) -> Error {
    Error::conflict(format!("the name \"{name}\" already holds {what}"))
        .hint("give this one another with --name")
}

fn keep(tx: &mut Decision, id: ExecutionId, merge: Merge) -> Result<()> {
    let progress = tx.state::<Execution>(&id)?.progress()?.clone();
    let (product, evaluation) = progress.result()?;
    let name = &progress.plan.name;
    check_model(tx, &progress.plan)?;

    tx.execute::<Execution>(&id, ExecutionCommand::Pass)?;
    let commit = merge.commit(tx)?;
    let tested = progress.tested.clone().filter(|tested| tested != product);
    let kept = [Some(product.run), tested.as_ref().map(|tested| tested.run)];
    let model = ModelVersion {
        run: Some(product.run),
        study: progress.studies.last().cloned(),
        execution: Some(id),
        derived_from: tested.map(|tested| tested.files),
        trained_on: Some(DataVersion { dataset: name.clone(), commit: merge.head, tree: merge.head_tree }),
        merged_as: Some(commit),
        evaluation_data: merge.evaluation,
        metrics: evaluation.metrics.clone(),
        table: progress.plan.table.clone(),
        ..ModelVersion::of(product.files.clone())
    };
    let version = tx.state::<Model>(name)?.next_version();
    tx.execute::<Model>(name, ModelCommand::Register { model: Box::new(model) })?;
    tx.execute::<Execution>(&id, ExecutionCommand::Merge { commit, version })?;
    progress.runs.iter().filter(|id| !kept.contains(&Some(**id))).try_for_each(|id| run::drop_files(tx, *id))
}

pub(crate) fn complete_step(
    tx: &mut Decision,
    id: ExecutionId,
    metrics: Metrics,
    files: Option<Stored>,
) -> Result<()> {
    match tx.execute::<Execution>(&id, ExecutionCommand::CompleteStep { metrics, files })?.pop() {
        Some(ExecutionEvent::ExecutionFinished { ending: Ending::Discarded }) => {
            throw_away(tx, id, "the model did not pass its gate")
        }
        _ => Ok(()),
    }
}

pub(crate) fn fail(tx: &mut Decision, id: ExecutionId, reason: &str) -> Result<()> {
    if tx.execute::<Execution>(&id, ExecutionCommand::Fail { reason: reason.to_owned() })?.is_empty() {
        return Ok(());
    }
    throw_away(tx, id, reason)
}

/// The data and the models go. Their hashes, the parameters and the metrics stay in the log.
fn throw_away(tx: &mut Decision, id: ExecutionId, reason: &str) -> Result<()> {
    let progress = tx.state::<Execution>(&id)?.progress()?.clone();
    dataset::discard(tx, &progress.plan.name, branch_of(id), reason)?;
    progress.studies.iter().try_for_each(|name| study::finish(tx, name, reason))?;
    progress.runs.iter().try_for_each(|&id| run::stop(tx, id, reason).and_then(|()| run::drop_files(tx, id)))
}
