//! The model repository.

use graven_domain::model::{Description, Model, ModelCommand, ModelEvent, ModelVersion};
use graven_domain::pack::Owner;
use graven_domain::reference::ModelRef;
use graven_domain::{Event, Position};
use graven_projections::model::ModelView;
use graven_store::Decision;
use graven_values::{Error, Name, Result};

use crate::session::answer;
use crate::{Session, WriteOptions, Written, pack};

impl Session {
    pub fn model(&self, wanted: &ModelRef) -> Result<ModelView> {
        let name = &wanted.name;
        self.read(|db| {
            let missing =
                || Error::not_found(format!("there is no model \"{name}\"")).hint("`graven fit` makes one");
            let Some(state) = db.model_state(name)? else {
                return Err(missing().suggest(name, db.model_names()?).into());
            };
            Ok(db.model(name, state.resolve(wanted)?)?.ok_or_else(missing)?)
        })
    }

    /// Registers a model that was made elsewhere. Its files must lie in packs that hold nothing else.
    pub fn add_model(
        &self,
        name: Name,
        model: ModelVersion,
        options: WriteOptions,
    ) -> Result<Written<ModelRef>> {
        let packs = self.uploaded([&model.files], &[])?;
        let added = packs.clone();
        let appended = self.append(&options, move |tx| {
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
        let appended = self.append(&options, move |tx| {
            let version = tx.state::<Model>(&model.name)?.resolve(&model)?;
            tx.execute::<Model>(&model.name, command(version)).map(drop)
        });
        Ok(appended?.position)
    }
}

/// Keeps the files of a version that others are to begin from, and returns its NAME@VERSION.
pub(crate) fn pin(tx: &mut Decision, wanted: &str, study: &Name) -> Result<String> {
    let wanted: ModelRef = wanted.parse()?;
    let version = tx.state::<Model>(&wanted.name)?.resolve(&wanted)?;
    tx.execute::<Model>(
        &wanted.name,
        ModelCommand::Pin { version, reason: format!("study {study} begins from it") },
    )?;
    Ok(ModelRef::version(wanted.name, version).to_string())
}
