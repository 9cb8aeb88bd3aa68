//! The model repository.

use graven_domain::access::Role;
use graven_domain::erasure::{Erasable, Erasure};
use graven_domain::model::{Description, Model, ModelCommand, ModelEvent, ModelVersion};
use graven_domain::pack::Owner;
use graven_domain::pipeline::Execution;
use graven_domain::protection::{Protection, ProtectionCommand, Rule};
use graven_domain::reference::ModelRef;
use graven_domain::run::{Run, Subject};
use graven_domain::{Event, Position};
use graven_projections::model::ModelView;
use graven_projections::{Db, Fault};
use graven_store::Decision;
use graven_values::{Code, Error, Name, Result};

use crate::session::answer;
use crate::{Session, WriteOptions, Written, pack};

impl Session {
    pub fn model(&self, wanted: &ModelRef) -> Result<ModelView> {
        let name = &wanted.name;
        self.read(|db| {
            let version = db.protection()?.resolve(&state(db, name)?, wanted)?;
            Ok(db.model(name, version)?.ok_or_else(|| missing(name))?)
        })
    }

    /// Registers a model that was made elsewhere. Its files must lie in packs that hold nothing else.
    /// `data` is the dataset version that it was trained on. A run that it names lends it its parameters and metrics.
    pub fn add_model(
        &self,
        name: Name,
        mut model: ModelVersion,
        data: Option<String>,
        options: WriteOptions,
    ) -> Result<Written<ModelRef>> {
        let packs = self.uploaded([&model.files], &[])?;
        let added = packs.clone();
        let pinned = data.map(|asked| self.pin(asked)).transpose();
        model.trained_on = self.abandon_if_failed(&packs, pinned)?.map(|data| data.version);
        let appended = self.append(&options, move |tx| {
            if let Some(id) = model.run {
                let run = tx.state::<Run>(&id)?.started()?;
                if !matches!(run.subject, Subject::Script { .. }) {
                    return Err(Error::invalid(format!(
                        "run {id} is a trial or a step, whose model is what it leaves"
                    )));
                }
                model.metrics = run.metrics.clone().into_iter().chain(model.metrics).collect();
                model.metadata = run.params.clone().into_iter().chain(model.metadata).collect();
            }
            if let Some(data) = &model.trained_on {
                crate::history::pin(tx, data, format!("model {name} was trained on it"))?;
            }
            pack::add(tx, &Owner::Model { model: name.clone() }, &added)?;
            tx.execute::<Model>(&name, ModelCommand::Register { model: Box::new(model) }).map(drop)
        });
        answer(&self.abandon_if_failed(&packs, appended)?, |event| match event {
            Event::Model(name, ModelEvent::ModelRegistered { version, .. }) => {
                Some(ModelRef::version(name, version))
            }
            _ => None,
        })
    }

    pub fn set_alias(
        &self,
        model: ModelRef,
        alias: Name,
        reason: Option<String>,
        options: WriteOptions,
    ) -> Result<Position> {
        self.change_model(model, options, |version| ModelCommand::Alias {
            alias,
            version: Some(version),
            reason,
        })
    }

    pub fn remove_alias(
        &self,
        model: ModelRef,
        alias: Name,
        reason: Option<String>,
        options: WriteOptions,
    ) -> Result<Position> {
        self.change_model(model, options, |_| ModelCommand::Alias { alias, version: None, reason })
    }

    pub fn describe_model(
        &self,
        model: ModelRef,
        change: Description,
        options: WriteOptions,
    ) -> Result<Position> {
        self.change_model(model, options, |version| ModelCommand::Describe { version, change })
    }

    /// The reference is resolved under the lock, so the version cannot be dropped in between.
    fn change_model(
        &self,
        model: ModelRef,
        options: WriteOptions,
        command: impl FnOnce(u32) -> ModelCommand + Send + 'static,
    ) -> Result<Position> {
        let is_admin = self.require(Role::Admin).is_ok();
        let appended = self.append(&options, move |tx| {
            let command = command(resolve(tx, &model)?);
            if let ModelCommand::Alias { alias, version, .. } = &command {
                check_move(tx, &model.name, alias, *version, is_admin)?;
            }
            tx.execute::<Model>(&model.name, command).map(drop)
        });
        Ok(appended?.position)
    }

    /// A rule for one model needs that model to exist, so that a mistyped name is not taken for safety.
    pub fn protect_alias(&self, rule: Rule, on: bool, options: WriteOptions) -> Result<Position> {
        self.require(Role::Admin)?;
        if let Some(name) = &rule.model {
            self.read(|db| state(db, name))?;
        }
        let command = if on { ProtectionCommand::Protect(rule) } else { ProtectionCommand::Release(rule) };
        Ok(self
            .append(&options, move |tx| tx.execute::<Protection>(Protection::ID, command).map(drop))?
            .position)
    }
}

fn missing(name: &Name) -> Error {
    Error::not_found(format!("there is no model \"{name}\"")).hint("`graven fit` makes one")
}

pub(crate) fn state(db: &Db, name: &Name) -> Result<Model, Fault> {
    match db.model_state(name)? {
        Some(state) => Ok(state),
        None => Err(missing(name).suggest(name, db.model_names()?).into()),
    }
}

pub(crate) fn resolve(tx: &mut Decision, wanted: &ModelRef) -> Result<u32> {
    let protection = tx.state::<Protection>(Protection::ID)?.clone();
    protection.resolve(tx.state::<Model>(&wanted.name)?, wanted)
}

pub(crate) fn check_move(
    tx: &mut Decision,
    name: &Name,
    alias: &Name,
    to: Option<u32>,
    is_admin: bool,
) -> Result<()> {
    if let Some(version) = to
        && tx.state::<Erasure>(&Erasable::Model(name.clone(), version))?.done
    {
        return Err(Error::conflict(format!("{name}@{version} was erased, so no alias can name it")));
    }
    if !tx.state::<Protection>(Protection::ID)?.covers(name, alias) {
        return Ok(());
    }
    let protected = format!("the alias \"{alias}\" of \"{name}\" is protected");
    if !is_admin {
        return Err(Error::new(
            Code::Forbidden,
            format!("{protected}, so only an admin may move or remove it"),
        )
        .hint("ask an admin, or use another alias"));
    }
    match to {
        Some(version) if !passed_a_gate(tx, name, version)? => Err(Error::conflict(format!(
            "{protected}, and {name}@{version} has passed no gate"
        ))
        .hint(
            "make a version with `graven fit --require`, or with a pipeline whose evaluation has `require`",
        )),
        _ => Ok(()),
    }
}

/// An execution registers a version only if every condition held. A gate that had none, or that came
/// before any step had left a model, says nothing about the version.
fn passed_a_gate(tx: &mut Decision, name: &Name, version: u32) -> Result<bool> {
    let Some(id) = tx.state::<Model>(name)?.execution_of(version) else { return Ok(false) };
    let evaluation = &tx.state::<Execution>(&id)?.progress()?.evaluation;
    Ok(evaluation.as_ref().is_some_and(|passed| passed.model.is_some() && !passed.checks.is_empty()))
}

/// Keeps the files of a version that others are to begin from, and returns its NAME@VERSION.
pub(crate) fn pin(tx: &mut Decision, wanted: &str, study: &Name) -> Result<String> {
    let wanted: ModelRef = wanted.parse()?;
    let version = resolve(tx, &wanted)?;
    tx.execute::<Model>(
        &wanted.name,
        ModelCommand::Pin { version, reason: format!("study {study} begins from it") },
    )?;
    Ok(ModelRef::version(wanted.name, version).to_string())
}
