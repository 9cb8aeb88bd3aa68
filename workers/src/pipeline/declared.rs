//! A pipeline that a script declares, whose steps are its functions.
//!
//! It becomes what a pipeline file would: a step's command is its function's name, with a placeholder
//! for each argument.

use std::path::{Path, PathBuf};

use graven_domain::gate::{Condition, compares};
use graven_domain::job::Resources;
use graven_domain::reference::DataRef;
use graven_files::{EvaluationData, Folder, PipelineFile, Step, Work};
use graven_values::{Code, Error, Name, OrFail, Params, Result};
use serde::Deserialize;

use super::command::OUTPUT;

#[derive(Deserialize)]
pub struct Declared {
    pub name: Name,
    /// Where relative paths start.
    pub folder: PathBuf,
    pub input: Option<String>,
    pub evaluation: Option<String>,
    pub keep_input: bool,
    pub params: Params,
    /// Other values for some of `params`.
    pub set: Params,
    pub steps: Vec<Function>,
}

#[derive(Deserialize)]
pub struct Function {
    pub name: Name,
    pub arguments: Vec<String>,
    pub require: Option<Vec<Condition>>,
    pub source: String,
}

fn folders() -> impl Iterator<Item = &'static str> {
    Folder::ALL.map(Folder::placeholder).into_iter().chain([OUTPUT])
}

impl Declared {
    /// Refuses what could not run in its order.
    pub fn checked(&self) -> Result<PipelineFile> {
        if self.steps.is_empty() {
            return Err(Error::invalid("the pipeline has no steps").hint("add one with @pipeline.step"));
        }
        let (params, input) = (self.params()?, self.input()?);
        for (at, function) in self.steps.iter().enumerate() {
            self.check_arguments(function)?;
            function.check_order(&self.steps[..at])?;
        }
        let mut steps: Vec<_> = self.steps.iter().map(Function::step).collect();
        if steps.iter().all(|step| step.require.is_none())
            && let Some(last) = self.steps.iter().rposition(Function::evaluates)
        {
            steps[last].require = Some(vec![]);
        }
        Ok(PipelineFile {
            name: self.name.clone(),
            folder: self.folder.clone(),
            evaluation: self
                .evaluation
                .as_ref()
                .map(|it| self.evaluation(it, input.as_deref()))
                .transpose()?,
            keep_input: self.keep_input,
            input,
            params,
            steps,
        })
    }

    fn params(&self) -> Result<Params> {
        if let Some(name) = folders().find(|name| self.params.contains_key(*name)) {
            return Err(Error::invalid(format!("the name {name:?} is kept for a folder"))
                .hint("rename the parameter"));
        }
        if let Some(name) = self.set.keys().find(|name| !self.params.contains_key(*name)) {
            return Err(Error::invalid(format!("the pipeline has no parameter {name:?}"))
                .hint("declare it in `params`")
                .suggest(name, self.params.keys()));
        }
        Ok(self.params.clone().into_iter().chain(self.set.clone()).collect())
    }

    fn input(&self) -> Result<Option<PathBuf>> {
        let input = self.input.as_ref().map(|input| self.find(input, "input")).transpose()?;
        match &input {
            None if self.keep_input => Err(Error::invalid("there is no `input` to keep")),
            Some(path) if !path.is_dir() => {
                Err(Error::invalid(format!("the input {} is not a folder", path.display()))
                    .hint("name the folder in which new files arrive"))
            }
            _ => Ok(input),
        }
    }

    fn evaluation(&self, written: &str, input: Option<&Path>) -> Result<EvaluationData> {
        if self.folder.join(written).symlink_metadata().is_err() && written.parse::<DataRef>().is_ok() {
            return Ok(EvaluationData::Version(written.to_owned()));
        }
        let found = self.find(written, "evaluation")?;
        if input.is_some_and(|input| input.starts_with(&found) || found.starts_with(input)) {
            return Err(Error::invalid(
                "`evaluation` and `input` overlap, so evaluation rows would be merged as training data",
            )
            .hint("keep them in two folders, with neither inside the other"));
        }
        Ok(EvaluationData::Folder(found))
    }

    fn find(&self, written: &str, key: &str) -> Result<PathBuf> {
        if written.is_empty() {
            return Err(Error::invalid(format!("`{key}` is empty")).hint("give a path, or leave it out"));
        }
        let path = self.folder.join(written);
        path.canonicalize()
            .or_fail(Code::InvalidInput, format_args!("cannot use {} as the {key}", path.display()))
    }

    fn check_arguments(&self, function: &Function) -> Result<()> {
        let step = &function.name;
        let known: Vec<&str> =
            self.params.keys().map(String::as_str).chain(folders().map(|it| it as &str)).collect();
        if let Some(name) = function.arguments.iter().find(|name| !known.contains(&name.as_str())) {
            let cause = format!("step \"{step}\" takes {name:?}, which is neither a folder nor a parameter");
            return Err(Error::invalid(cause).suggest(name, known));
        }
        let sources =
            [(Folder::New, "input", &self.input), (Folder::Evaluation, "evaluation", &self.evaluation)];
        let lacking = sources.iter().find(|(folder, _, given)| function.takes(*folder) && given.is_none());
        lacking.map_or(Ok(()), |(folder, key, _)| {
            Err(Error::invalid(format!("step \"{step}\" takes `{folder}`, but the pipeline has no `{key}`"))
                .hint(format!("give it one, as in Pipeline(..., {key}=\"FOLDER\")")))
        })
    }
}

impl Function {
    fn takes(&self, folder: Folder) -> bool {
        self.arguments.iter().any(|name| name == folder.placeholder())
    }

    /// One that only turns `model` into `output` makes a model, and tests none.
    fn evaluates(&self) -> bool {
        self.takes(Folder::Model)
            && (self.takes(Folder::Evaluation) || self.arguments.iter().all(|name| name != OUTPUT))
    }

    fn check_order(&self, earlier: &[Self]) -> Result<()> {
        let (name, gate) = (&self.name, earlier.iter().find(|step| step.require.is_some()));
        let (cause, hint) = match (&self.require, gate) {
            _ if earlier.is_empty() && self.takes(Folder::Model) => (
                "the first step takes `model`, but there is no model yet".to_owned(),
                "a step leaves its model in `output`, and later steps get that as `model`",
            ),
            (Some(_), _) if earlier.is_empty() => (
                "the first step cannot have `require`".to_owned(),
                "put it on a later step, which scores `model`",
            ),
            (Some(_), Some(other)) => (
                format!("only one step can have `require`, and \"{}\" has it", other.name),
                "list every condition on the step that evaluates",
            ),
            (Some(gate), _) if compares(gate) && !self.takes(Folder::Model) => (
                format!("step \"{name}\" cannot score `current`, since it does not take `model`"),
                "add that argument, and load the model from that folder",
            ),
            _ => return Ok(()),
        };
        Err(Error::invalid(cause).hint(hint))
    }

    fn step(&self) -> Step {
        let arguments = self.arguments.iter().map(|name| format!("{{{name}}}"));
        Step {
            name: self.name.to_string(),
            work: Work::Command([format!("{}()", self.name)].into_iter().chain(arguments).collect()),
            require: self.require.clone(),
            resources: Resources::default(),
        }
    }
}
