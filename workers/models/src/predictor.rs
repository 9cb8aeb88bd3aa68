//! A model of any format, ready to predict.

use std::path::Path;

use graven_domain::market::learnware::Format;
use graven_domain::metric::Metrics;
use graven_learners::{Model, Predictions, score_against};
use graven_table::Table;
use graven_values::{Error, Real, Result};

use crate::command::Command;
use crate::layout::{Layout, read};
use crate::lightgbm::Lightgbm;
use crate::onnx::Onnx;
use crate::operator::Processes;
use crate::reuse::Composite;

#[derive(Clone, Copy, Debug, Default)]
pub struct Trust {
    /// Whether this user has agreed to run models' commands.
    pub commands: bool,
}

impl Trust {
    pub(crate) fn allows(self, command: &[String]) -> Result<()> {
        if self.commands {
            return Ok(());
        }
        // Quoted, so that no control character in it can hide a part from the reader.
        Err(Error::invalid(format!("the model predicts by running {command:?}"))
            .hint("pass --allow-commands if you trust its author: it runs with all your rights"))
    }

    /// A model of graven's own, with a way to run any operator that a user gave it.
    pub fn decode(self, bytes: &[u8]) -> Result<Model> {
        Model::decode(bytes)?
            .allowing(|program| self.allows(&program.command).and_then(|()| Processes::open(program)))
    }
}

pub struct Predictor(Kind);

enum Kind {
    Graven(Model),
    Onnx(Box<Onnx>),
    Lightgbm(Box<Lightgbm>),
    Command(Command),
    Composite(Box<Composite>),
}

impl From<Model> for Predictor {
    fn from(model: Model) -> Self {
        Self(Kind::Graven(model))
    }
}

impl Predictor {
    /// The folder must outlive the predictor.
    pub fn open(folder: &Path, trust: Trust) -> Result<Self> {
        Ok(Self(match Layout::of(folder)? {
            Layout::Graven(file) => Kind::Graven(trust.decode(&read(&file)?)?),
            Layout::Onnx(file, manifest) => Kind::Onnx(Box::new(Onnx::open(&file, manifest)?)),
            Layout::Lightgbm(file, manifest) => Kind::Lightgbm(Box::new(Lightgbm::open(&file, manifest)?)),
            Layout::Command(manifest) => Kind::Command(Command::open(folder, manifest, trust)?),
            Layout::Composite => Kind::Composite(Box::new(Composite::open(folder, trust)?)),
        }))
    }

    pub fn format(&self) -> Format {
        match &self.0 {
            Kind::Graven(_) => Format::Graven,
            Kind::Onnx(_) => Format::Onnx,
            Kind::Lightgbm(_) => Format::Lightgbm,
            Kind::Command(_) => Format::Command,
            Kind::Composite(composite) => composite.format(),
        }
    }

    /// The columns that a table must have, as far as the model names them. An exported one does.
    pub fn needs(&self) -> Vec<String> {
        match &self.0 {
            Kind::Graven(model) => model.features().into_iter().map(str::to_owned).collect(),
            Kind::Onnx(onnx) => onnx.needs(),
            Kind::Lightgbm(trees) => trees.needs(),
            Kind::Command(command) => command.manifest.columns.clone(),
            Kind::Composite(composite) => composite.needs(),
        }
    }

    pub fn target(&self) -> Option<&str> {
        match &self.0 {
            Kind::Graven(model) => Some(model.target()),
            Kind::Onnx(onnx) => onnx.manifest.target.as_deref(),
            Kind::Lightgbm(trees) => trees.manifest.target.as_deref(),
            Kind::Command(command) => command.manifest.target.as_deref(),
            Kind::Composite(composite) => composite.target(),
        }
    }

    /// Whether it gives classes, if that is known before it runs.
    pub(crate) fn classifies(&self) -> Option<bool> {
        match &self.0 {
            Kind::Graven(model) => Some(!model.classes().is_empty()),
            Kind::Onnx(onnx) => onnx.outputs.classifies(),
            Kind::Lightgbm(trees) => Some(!trees.classes.is_empty()),
            Kind::Command(command) => (!command.manifest.classes.is_empty()).then_some(true),
            Kind::Composite(composite) => composite.classifies(),
        }
    }

    /// A finite prediction for each row. A command that gives labels without probabilities may list
    /// other classes for other rows.
    pub fn predict(&self, table: &Table, threads: usize) -> Result<Predictions> {
        let predictions = match &self.0 {
            Kind::Graven(model) => model.predict(table, threads),
            Kind::Onnx(onnx) => onnx.predict(table, threads),
            Kind::Lightgbm(trees) => trees.predict(table, threads),
            Kind::Command(command) => command.predict(table),
            Kind::Composite(composite) => composite.predict(table, threads),
        }?;
        let (Predictions::Values(numbers) | Predictions::Classes { probabilities: numbers, .. }) =
            &predictions;
        let Some(at) = numbers.iter().position(|number| !number.is_finite()) else { return Ok(predictions) };
        let row = at * table.rows() / numbers.len() + 1;
        Err(Error::invalid(format!("the model predicts {} for row {row} of {}", numbers[at], table.name()))
            .hint("if the row has gaps, fill them in, or give the model a step that does"))
    }
}

/// `error` and `skill`; then `accuracy`, `precision` and `recall`, or `rmse`, `mae` and `r2`.
pub fn score(predictions: &Predictions, table: &Table, target: &str) -> Result<Metrics> {
    let scores = score_against(predictions, table, target)?;
    Ok(scores.into_iter().map(|(name, value)| (name.to_owned(), Real(value))).collect())
}
