//! `graven pipeline`

mod plan;
mod report;

use std::path::{Path, PathBuf};

use graven_client::Client;
use graven_client::pipeline::{Execution, Status};
use graven_files::PipelineFile;
use graven_values::{Code, Error, ExecutionId, Name, Result};
use graven_workers::pipeline::{self, Executed, News, Pipeline, SCRIPT, plan_of};

use self::report::Report;
use super::Answer;
use crate::context::{Context, stop_on_signal};
use crate::output::note;
use crate::{input, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a pipeline's steps, and keep its data and model if the model passes
    Run {
        /// The pipeline's TOML file
        file: PathBuf,
        /// Override one of its [params]
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
    },
    /// Go on with an execution that failed, after its last good step
    Resume {
        execution: ExecutionId,
        /// Where the pipeline's file is now, if it has moved
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Give up an execution that failed, and delete its data and models
    Discard { execution: ExecutionId },
    /// An execution, or a pipeline's file, with the steps that graven adds
    Show {
        #[arg(value_name = "EXECUTION|FILE")]
        subject: String,
    },
    /// Executions, newest first
    List { pipeline: Option<Name> },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Answer> {
        match self {
            Self::Run { file, set } => {
                let (file, path) = read(&file, &set)?;
                let (client, stop) = (context.client_near(&file.folder)?, stop_on_signal()?);
                let pipeline = Pipeline {
                    file,
                    path,
                    home: input::home(context),
                    stop: &stop,
                    show: &tell,
                    functions: None,
                };
                conclude(context, &client, pipeline.run(&client)?)
            }
            Self::Resume { execution, file } => resume(context, execution, file),
            Self::Discard { execution } => {
                let client = context.client()?;
                pipeline::discard(&client, execution, &stop_on_signal()?, || tell(News::Waiting))?;
                context.output.show(&Report::of(client.execution(execution)?), |_| {
                    format!("Discarded execution {execution}.")
                })
            }
            Self::Show { subject } if Path::new(&subject).is_file() || subject.ends_with(".toml") => {
                let (file, path) = read(Path::new(&subject), &[])?;
                let plan = plan::Plan::of_file(&plan_of(&file, &path), &file);
                context.output.show(&plan, |plan| plan::table(&plan.plan))
            }
            Self::Show { subject } => {
                context.output.show(&Report::of(context.client()?.execution(subject.parse()?)?), Report::text)
            }
            Self::List { pipeline } => {
                let all: Vec<_> =
                    context.client()?.executions(pipeline.as_ref())?.into_iter().map(Report::of).collect();
                let header = ["execution", "pipeline", "status", "started", "commit", "model", "reason"];
                context.output.show(&all, |all| text::table(&header, all.iter().map(Report::row)))
            }
        }
    }
}

fn read(path: &Path, set: &[String]) -> Result<(PipelineFile, PathBuf)> {
    pipeline::read(&input::read(path)?, path, set)
}

fn resume(context: &Context, id: ExecutionId, file: Option<PathBuf>) -> Result<Answer> {
    let near = file.as_deref().and_then(Path::parent).filter(|folder| folder.is_dir());
    let (client, stop) = (context.client_near(near.unwrap_or(Path::new(".")))?, stop_on_signal()?);
    let execution = client.execution(id)?;
    if let Some(script) = execution.file.as_ref().and_then(|file| file.strip_prefix(SCRIPT)) {
        return Err(Error::conflict(format!("the steps of execution {id} are functions of {script}"))
            .hint(format!("call pipeline.resume(\"{id}\") there")));
    }
    let path = file.or(execution.file.as_ref().map(PathBuf::from)).ok_or_else(|| {
        Error::conflict(format!("execution {id} has no file to resume from")).hint("run `graven fit` again")
    })?;
    let (file, path) = read(&path, &[]).map_err(|error| match error.code {
        Code::NotFound if !path.exists() => error.hint("say where it is now with --file"),
        _ => error,
    })?;
    note(format!("resuming with {}", path.display()));
    if has_other_gate(&file, &execution) {
        note("note: the gate stays as it was when the execution started");
    }
    let pipeline =
        Pipeline { file, path, home: input::home(context), stop: &stop, show: &tell, functions: None };
    conclude(context, &client, pipeline.resume(&client, &execution)?)
}

fn has_other_gate(file: &PipelineFile, execution: &Execution) -> bool {
    !file.steps.iter().map(|step| &step.require).eq(execution.steps.iter().map(|step| &step.require))
}

fn tell(news: News) {
    note(match news {
        News::Started(id) => format!("execution {id}"),
        News::Waiting => "waiting for the lease of its last process to run out".to_owned(),
        News::Took(intake) => {
            format!("new input: {}, {}", text::files(intake.files), text::bytes(intake.bytes))
        }
        News::Step(name) => format!("step {name}"),
        News::Trial(end) => format!(
            "  trial {} {}: {}",
            end.trial.number,
            end.status,
            end.reason.clone().unwrap_or_else(|| text::metrics(&end.metrics))
        ),
    });
}

/// A failure of the pipeline's own is an answer. One of a service is an error.
fn conclude(context: &Context, client: &Client, Executed { id, error }: Executed) -> Result<Answer> {
    let go_on = format!("`graven pipeline resume {id}` goes on after the last good step");
    let error = match error {
        Some(error) if !matches!(error.code, Code::InvalidInput | Code::NotFound | Code::Conflict) => {
            let hint = error.hint.as_ref().map_or(go_on.clone(), |hint| format!("{hint}; then {go_on}"));
            return Err(error.hint(hint));
        }
        error => error,
    };
    let mut execution = client.execution(id)?;
    execution.reason = error.as_ref().map(|error| error.message.clone()).or(execution.reason);
    let (status, last) = (
        execution.status,
        execution.steps.iter().filter_map(|step| step.run.as_ref()).next_back().map(|run| run.run),
    );
    context.output.show(&Report::of(execution), Report::text)?;
    if status == Status::Failed {
        let printed = last.filter(|_| error.is_none()).map(|run| client.output(run)).transpose()?;
        printed.iter().filter(|printed| !printed.is_empty()).for_each(|printed| note(text::tail(printed)));
        error.iter().flat_map(|error| &error.hint).for_each(|hint| note(format!("hint: {hint}")));
        // A conflict says itself what cures it.
        if error.is_none_or(|error| error.code != Code::Conflict || error.hint.is_none()) {
            note(format!("hint: {go_on}"));
        }
        note(format!("hint: `graven pipeline discard {id}` deletes its data"));
    }
    Ok(matches!(status, Status::Merged | Status::Completed).into())
}
