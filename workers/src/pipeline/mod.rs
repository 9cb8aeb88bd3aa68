//! `graven pipeline`: runs a pipeline's steps on this machine, and versions what they do to the data.

mod command;
mod declared;
mod folders;
mod function;
mod intake;
mod overtaken;
mod predictions;
mod program;
mod study;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{slice, thread};

use graven_client::Client;
use graven_client::pipeline::{Execution, Status};
use graven_domain::job::{Code as JobCode, Source};
use graven_domain::pipeline::{Intake, Keeps, PipelinePlan, StepPlan};
use graven_domain::run::Outcome;
use graven_files::{EvaluationData, Folder, PipelineFile, Step, Work, read_pipeline};
use graven_host::{Allocator, Checkout};
use graven_values::{Code, Error, ExecutionId, OrFail, Result, Stored};

use walkdir::WalkDir;

pub use self::declared::{Declared, Function};
use self::folders::{Folders, remove_leftovers};
pub use self::function::{Call, Functions, Returned, SCRIPT};
use self::program::Program;
use crate::Stop;
use crate::execution::Driver;
use crate::tune::TrialEnd;

const ASK_EVERY: Duration = Duration::from_millis(200);

/// What a pipeline is doing, for whoever watches.
pub enum News<'a> {
    Started(ExecutionId),
    /// Its last worker has not been given up yet.
    Waiting,
    Took(&'a Intake),
    Step(&'a str),
    Trial(&'a TrialEnd),
}

pub struct Pipeline<'a> {
    pub file: PipelineFile,
    /// The file's, absolute.
    pub path: PathBuf,
    /// Neither input nor source, should it lie among them.
    pub home: Option<PathBuf>,
    pub stop: &'a Stop,
    pub show: &'a (dyn Fn(News) + Sync),
    /// What is called in place of the commands, if a script declared the steps.
    pub functions: Option<&'a Functions<'a>>,
}

pub struct Executed {
    pub id: ExecutionId,
    /// What stopped it, if that was not a step's own failure.
    pub error: Option<Error>,
}

/// An execution at work.
struct Runner<'a> {
    pipeline: &'a Pipeline<'a>,
    driver: &'a Driver,
    folders: Folders,
}

impl Pipeline<'_> {
    pub fn run(&self, client: &Client) -> Result<Executed> {
        let (program, evaluation) = (self.program()?, self.evaluation_version(client)?);
        Ok(self.drive(&Driver::start(client, &self.plan(), self.stop)?, program, evaluation))
    }

    /// The parameters and the gate stay as they were. The commands and the code are those of today.
    pub fn resume(mut self, client: &Client, execution: &Execution) -> Result<Executed> {
        self.check_same(execution)?;
        self.file.params.extend(execution.params.clone());
        self.file
            .steps
            .iter_mut()
            .zip(&execution.steps)
            .for_each(|(step, was)| step.require = was.require.clone());
        let is_stored = execution.completed_steps() > 0 && execution.keeps != Keeps::Nothing;
        let (program, evaluation) =
            (self.program()?, if is_stored { None } else { self.evaluation_version(client)? });
        wait_until_given_up(client, execution.execution, self.stop, || (self.show)(News::Waiting))?;
        overtaken::check_before_resuming(client, &client.execution(execution.execution)?)?;
        let driver = Driver::resume(client, execution.execution, self.stop)?;
        remove_leftovers(driver.id);
        Ok(self.drive(&driver, program, evaluation))
    }

    pub fn plan(&self) -> PipelinePlan {
        let plan = plan_of(&self.file, &self.path);
        match self.functions {
            Some(_) => PipelinePlan { file: Some(format!("{SCRIPT}{}", self.path.display())), ..plan },
            None => plan,
        }
    }

    fn drive(&self, driver: &Driver, program: Program, evaluation: Option<Stored>) -> Executed {
        (self.show)(News::Started(driver.id));
        let driven = driver.drive(|driver| {
            let execution = driver.client.execution(driver.id)?;
            let mut runner =
                Runner { pipeline: self, driver, folders: Folders::new(driver.id, &self.plan())? };
            match execution.completed_steps() {
                0 => runner.take_in(&execution, evaluation.as_ref())?,
                _ if execution.keeps == Keeps::Nothing => runner.copy_input(evaluation.as_ref()).map(drop)?,
                _ => runner.folders.restore(&driver.client, &execution)?,
            }
            runner.steps(execution.completed_steps(), program)
        });
        Executed { id: driver.id, error: driven.err() }
    }

    /// What is wrong here is found before anything is written.
    fn program(&self) -> Result<Program<'_>> {
        if let Some(functions) = self.functions {
            return Ok(Program { code: program::Code::Functions(functions), source: None });
        }
        self.file.steps.iter().try_for_each(|step| Allocator::new(&step.resources).map(drop))?;
        let mut checkout = Checkout::open(&JobCode::Folder { path: self.file.folder.display().to_string() })?;
        self.not_source().iter().for_each(|path| checkout.leave_out(path));
        Ok(Program { code: program::Code::Folder(checkout), source: None })
    }

    /// Source is kept whatever the gate says, so data must not pass for it.
    fn not_source(&self) -> Vec<PathBuf> {
        let evaluation = match &self.file.evaluation {
            Some(EvaluationData::Folder(path)) => slice::from_ref(path),
            _ => &[],
        };
        let data = || self.file.input.iter().chain(evaluation);
        let inside = data().flat_map(|top| WalkDir::new(top).follow_links(true)).flatten();
        let links = inside.filter(walkdir::DirEntry::path_is_symlink).map(walkdir::DirEntry::into_path);
        self.home.iter().chain(data()).cloned().chain(links).collect()
    }

    fn evaluation_version(&self, client: &Client) -> Result<Option<Stored>> {
        let Some(EvaluationData::Version(version)) = &self.file.evaluation else { return Ok(None) };
        let found = client.commit(version).map_err(|error| match error.code {
            Code::NotFound => {
                Error { message: format!("`evaluation` is no folder, and {}", error.message), ..error }
            }
            _ => error,
        });
        Ok(Some(found?.tree))
    }

    fn check_same(&self, execution: &Execution) -> Result<()> {
        let (plan, done) = (self.plan(), execution.completed_steps());
        let names: Vec<_> = execution.steps.iter().map(|step| step.name.as_str()).collect();
        let same = plan.steps.iter().map(|step| &step.name).eq(&names);
        if !same || plan.name != execution.pipeline || plan.keeps != execution.keeps {
            let (path, name, names) = (self.path.display(), &execution.pipeline, names.join(", "));
            return Err(Error::conflict(format!(
                "{path} is no longer the pipeline \"{name}\" with the steps {names}"
            ))
            .hint("put it back as it was, or discard this execution and run a new one"));
        }
        let names_folder = |step: &&Step| step.names(Folder::New) || step.names(Folder::Evaluation);
        let before_end = &self.file.steps[..done.min(names.len())];
        match before_end.iter().find(names_folder).filter(|_| plan.keeps == Keeps::Nothing) {
            None => Ok(()),
            Some(step) => Err(Error::conflict(format!(
                "what step {:?} did to its folders was not versioned",
                step.name
            ))
            .hint("run the pipeline again; a step that names {training_commit_data} turns versioning on")),
        }
    }
}

/// A pipeline's file, and its absolute path. Each of `set` is a `KEY=VALUE`.
pub fn read(bytes: &[u8], path: &Path, set: &[String]) -> Result<(PipelineFile, PathBuf)> {
    let file = read_pipeline(bytes, path, set)?;
    let folder = file.folder.canonicalize().or_fail(Code::InvalidInput, "cannot find the file's folder")?;
    Ok((file, folder.join(path.file_name().unwrap_or_default())))
}

/// Gives up an execution that failed. `tell` is called if that has to wait.
pub fn discard(client: &Client, id: ExecutionId, stop: &Stop, tell: impl FnOnce()) -> Result<()> {
    wait_until_given_up(client, id, stop, tell)?;
    client.discard_execution(id).map(|()| remove_leftovers(id))
}

pub fn plan_of(file: &PipelineFile, path: &Path) -> PipelinePlan {
    let step = |step: &Step| StepPlan { name: step.name.clone(), require: step.require.clone() };
    PipelinePlan {
        name: file.name.clone(),
        params: file.params.clone(),
        steps: file.steps.iter().map(step).collect(),
        keeps: match (file.is_versioned(), file.keep_input) {
            (false, _) => Keeps::Nothing,
            (true, false) => Keeps::Training,
            (true, true) => Keeps::TrainingAndInput,
        },
        file: Some(path.display().to_string()),
        table: None,
    }
}

/// A worker that was killed holds its execution until its lease runs out.
fn wait_until_given_up(client: &Client, id: ExecutionId, stop: &Stop, tell: impl FnOnce()) -> Result<()> {
    let (began, mut tell) = (Instant::now(), Some(tell));
    while client.execution(id)?.status == Status::Running && began.elapsed() < graven_client::GIVEN_UP_WITHIN
    {
        tell.take().into_iter().for_each(|tell| tell());
        stop.check()?;
        thread::sleep(ASK_EVERY);
    }
    Ok(())
}

impl Runner<'_> {
    fn steps(&mut self, completed: usize, mut program: Program) -> Result<()> {
        let (driver, file) = (self.driver, &self.pipeline.file);
        for (at, step) in file.steps.iter().enumerate().skip(completed) {
            driver.stop.check()?;
            (self.pipeline.show)(News::Step(&step.name));
            let is_needed = file.steps.get(at + 1).is_some_and(|next| next.names(Folder::Model));
            self.step(step, is_needed, program.source(&driver.client, &file.name)?)?;
            if driver.client.execution(driver.id)?.status != Status::Running {
                return Ok(());
            }
        }
        overtaken::check_before_merging(&driver.client, &driver.client.execution(driver.id)?)?;
        driver.client.merge_execution(driver.id)
    }

    /// With `model_is_needed`, the next step names the model.
    fn step(&mut self, step: &Step, model_is_needed: bool, source: Option<&Source>) -> Result<()> {
        let driver = self.driver;
        let written = if let Work::Command(command) = &step.work { &command[..] } else { &[] };
        let attempt = driver.client.start_step(driver.driven(), &step.name, written, source)?;
        let execution = driver.client.execution(driver.id)?;
        let mut end = match &step.work {
            Work::Command(command) => self.command_step(step, command, attempt, &execution)?,
            Work::Study(study) => self.study_step(step, study, &execution)?,
        };
        match end.outcome {
            Outcome::Completed if model_is_needed && end.files.is_none() && execution.product.is_none() => {
                let reason = match self.pipeline.functions {
                    Some(_) => "it left no model in `output`, and the next step takes `model`",
                    None => "it left no model in GRAVEN_OUTPUT, and the next step names {model}",
                };
                end.outcome = Outcome::Failed { reason: reason.to_owned() };
            }
            Outcome::Completed => {
                self.folders.commit(driver, &format!("{} {}", execution.pipeline, step.name))?
            }
            _ => {}
        }
        driver.client.finish_run(attempt, &end).map(drop)
    }
}
