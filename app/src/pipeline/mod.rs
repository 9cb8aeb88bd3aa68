//! Executions: starting and resuming them, and what their steps record.

mod ending;

use graven_blocks::Reader;
use graven_domain::dataset::{Dataset, DatasetCommand, id_of};
use graven_domain::job::Source;
use graven_domain::model::Model;
use graven_domain::pack::Owner;
use graven_domain::pipeline::{
    Confusion, Execution, ExecutionCommand, ExecutionEvent, Intake, Keeps, PipelinePlan, branch_of,
};
use graven_domain::run::{Run, RunCommand, Setup, Subject};
use graven_domain::{Decide, Event, Position};
use graven_projections::pipeline::ExecutionView;
use graven_projections::{Page, Slice};
use graven_store::Decision;
use graven_values::{Error, ExecutionId, Hash, Name, PackId, Result, RunId, Stored, WorkerId};

pub(crate) use self::ending::{complete_step, fail};
use crate::session::answer;
use crate::{Committed, Session, TempCommit, WriteOptions, Written, pack};

/// An execution, and the worker that claims to drive it.
#[derive(Clone, Copy)]
pub struct Driven {
    pub execution: ExecutionId,
    pub worker: WorkerId,
}

pub struct StepStart {
    pub name: String,
    pub command: Vec<String>,
    pub source: Option<Source>,
}

impl Session {
    pub fn execution(&self, id: ExecutionId) -> Result<ExecutionView> {
        self.tidy()?;
        let missing = || {
            Error::not_found(format!("there is no execution {id}")).hint("`graven pipeline list` shows them")
        };
        self.read(|db| db.execution(id))?.ok_or_else(missing)
    }

    pub fn executions(&self, pipeline: Option<&Name>, slice: Slice) -> Result<Page<ExecutionView>> {
        self.tidy()?;
        self.read(|db| db.executions(pipeline, slice))
    }

    /// The packs of the source and the lists of input that the pipeline has stored so far.
    pub fn pipeline_packs(&self, pipeline: &Name) -> Result<Vec<PackId>> {
        self.read(|db| db.packs_of(&Owner::Pipeline { pipeline: pipeline.clone() }))
    }

    /// Opens the execution's branches too.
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
            for dataset in plan.datasets() {
                tx.execute::<Dataset>(&dataset, DatasetCommand::OpenBranch { branch: branch_of(id) })?;
            }
            let (current, data) = (crate::erase::model_in_use(tx, &plan.name)?, head(tx, id, &plan)?);
            tx.execute::<Execution>(&id, ExecutionCommand::Start { plan, worker, current, data }).map(drop)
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
        if is_ours && tree.entries().len() <= 1 { Ok(()) } else { Err(taken(plan, "other data")) }
    }

    pub fn resume_execution(
        &self,
        Driven { execution: id, worker }: Driven,
        options: WriteOptions,
    ) -> Result<Position> {
        let name = self.execution(id)?.state.progress()?.plan.name.clone();
        let appended = self.append(&options.about(id), move |tx| {
            let current = crate::erase::model_in_use(tx, &name)?;
            tx.execute::<Execution>(&id, ExecutionCommand::Resume { worker, current }).map(drop)
        });
        Ok(appended?.position)
    }

    /// A temporary commit on one of the execution's branches, which nobody else may move.
    pub fn commit_step(
        &self,
        driven: Driven,
        commit: TempCommit,
        mut options: WriteOptions,
    ) -> Result<Committed> {
        let view = self.execution(driven.execution)?;
        view.state.progress()?.check_worker(driven.worker)?;
        options.expected.push((Execution::stream(&view.id), view.version));
        self.temp_commit(TempCommit { branch: branch_of(view.id), ..commit }, false, options)
    }

    /// Comes after the commit that holds the input, if the pipeline versions its data.
    pub fn take_input(&self, driven: Driven, intake: Intake, options: WriteOptions) -> Result<Position> {
        let (id, list) = (driven.execution, intake.list.clone());
        let taken = self.drive(driven, list.as_ref(), options, move |tx, plan| {
            let data = head(tx, id, plan)?;
            tx.execute::<Execution>(&id, ExecutionCommand::TakeInput { intake, data }).map(drop)
        });
        Ok(taken?.position)
    }

    pub fn start_step(
        &self,
        driven: Driven,
        step: StepStart,
        options: WriteOptions,
    ) -> Result<Written<RunId>> {
        let (Driven { execution, worker }, StepStart { name, command, source }) = (driven, step);
        let tree = source.as_ref().map(|source| source.tree.clone());
        let appended = self.drive(driven, tree.as_ref(), options, move |tx, plan| {
            let (run, current) = (RunId::random(), crate::erase::model_in_use(tx, &plan.name)?);
            tx.execute::<Execution>(
                &execution,
                ExecutionCommand::StartStep { name: name.clone(), run, command, current },
            )?;
            let params = if plan.file.is_some() { plan.params.clone() } else { Default::default() };
            let (subject, setup) = (Subject::Step { execution, name }, Setup { source, ..Setup::default() });
            tx.create::<Run>(&run, RunCommand::Start { subject, params, worker, setup }).map(drop)
        })?;
        answer(&appended, |event| match event {
            Event::Execution(_, ExecutionEvent::StepStarted { run, .. }) => Some(run),
            _ => None,
        })
    }

    pub fn record_confusion(
        &self,
        driven: Driven,
        confusion: Confusion,
        options: WriteOptions,
    ) -> Result<Position> {
        let score = ExecutionCommand::Score { confusion };
        let scored = self.drive(driven, None, options, move |tx, _| {
            tx.execute::<Execution>(&driven.execution, score).map(drop)
        });
        Ok(scored?.position)
    }

    /// An append by the execution's worker. The pipeline becomes the owner of `stored`.
    fn drive(
        &self,
        Driven { execution: id, worker }: Driven,
        stored: Option<&Stored>,
        options: WriteOptions,
        decide: impl FnOnce(&mut Decision, &PipelinePlan) -> Result<()> + Send + 'static,
    ) -> Result<graven_store::Appended> {
        let plan = self.execution(id)?.state.progress()?.plan.clone();
        let packs = self.uploaded(stored, &self.pipeline_packs(&plan.name)?)?;
        let added = packs.clone();
        let appended = self.append(&options.about(id), move |tx| {
            tx.state::<Execution>(&id)?.progress()?.check_worker(worker)?;
            pack::add(tx, &Owner::Pipeline { pipeline: plan.name.clone() }, &added)?;
            decide(tx, &plan)
        });
        self.abandon_if_failed(&packs, appended)
    }
}

/// Where the branch of the training data stands.
fn head(tx: &mut Decision, id: ExecutionId, plan: &PipelinePlan) -> Result<Option<Hash>> {
    if plan.keeps == Keeps::Nothing {
        return Ok(None);
    }
    Ok(id_of(&tx.state::<Dataset>(&plan.name)?.branch(&branch_of(id))?.head))
}

fn check_model(tx: &mut Decision, plan: &PipelinePlan) -> Result<()> {
    tx.state::<Model>(&plan.name)?.clash(plan.table.as_ref()).map_or(Ok(()), |what| Err(taken(plan, &what)))
}

fn taken(plan: &PipelinePlan, what: &str) -> Error {
    let how = if plan.file.is_some() { "`name` in its file" } else { "--name" };
    Error::conflict(format!("the name \"{}\" already holds {what}", plan.name))
        .hint(format!("give this one another with {how}"))
}
