//! Deploying and rolling back: moves of an alias to a version that was seen to load.

use graven_domain::Event;
use graven_domain::access::Role;
use graven_domain::erasure::Erasable;
use graven_domain::model::{Model, ModelCommand, ModelEvent};
use graven_domain::reference::ModelRef;
use graven_store::Appended;
use graven_values::{Code, Error, Name, Result};

use crate::model::{check_move, resolve, state};
use crate::session::{answer, find};
use crate::{Session, WriteOptions, Written};

impl Session {
    pub fn deploy(
        &self,
        wanted: &ModelRef,
        alias: Name,
        reason: Option<String>,
        options: WriteOptions,
    ) -> Result<Written<ModelRef>> {
        self.require(Role::Write)?;
        let version = self.check_loads(wanted)?;
        let deployed = ModelRef::version(wanted.name.clone(), version);
        let (model, is_admin) = (deployed.clone(), self.require(Role::Admin).is_ok());
        let appended = self.append(&options, move |tx| {
            resolve(tx, &model)?;
            check_move(tx, &model.name, &alias, Some(version), is_admin)?;
            tx.execute::<Model>(&model.name, ModelCommand::Deploy { alias, version, reason }).map(drop)
        })?;
        Ok(Written {
            position: appended.position,
            value: find(&appended, served_version)?.unwrap_or(deployed),
        })
    }

    /// Each call goes one step further back, and passes over versions that were erased.
    pub fn roll_back(
        &self,
        name: Name,
        alias: Name,
        reason: Option<String>,
        options: WriteOptions,
    ) -> Result<Written<ModelRef>> {
        self.require(Role::Write)?;
        let appended = match self.repeated(&options)? {
            Some(first) => first,
            None => self.step_back(name, alias, reason, &options)?,
        };
        answer(&appended, served_version)
    }

    fn step_back(
        &self,
        name: Name,
        alias: Name,
        reason: Option<String>,
        options: &WriteOptions,
    ) -> Result<Appended> {
        let (model, erased) = self.read(|db| Ok((state(db, &name)?, db.erased()?)))?;
        let earlier: Vec<_> = model.earlier(&alias).collect();
        let is_kept = |version: &u32| !erased.contains(&Erasable::Model(name.clone(), *version));
        let version = earlier.iter().copied().find(is_kept).ok_or_else(|| {
            Error::conflict(format!(
                "the alias \"{alias}\" of \"{name}\" has no earlier version to go back to"
            ))
            .hint(format!("`graven model deploy {name}@VERSION` deploys any version"))
        })?;
        self.check_loads(&ModelRef::version(name.clone(), version))?;
        let is_admin = self.require(Role::Admin).is_ok();
        self.append(options, move |tx| {
            if !tx.state::<Model>(&name)?.earlier(&alias).eq(earlier) {
                return Err(Error::conflict(format!(
                    "the alias \"{alias}\" of \"{name}\" has just been moved"
                ))
                .hint(format!("`graven model show {name}` shows where to")));
            }
            check_move(tx, &name, &alias, Some(version), is_admin)?;
            tx.execute::<Model>(&name, ModelCommand::RollBack { alias, version, reason }).map(drop)
        })
    }

    /// Leaves it loaded, so that the first request after the move does not wait.
    fn check_loads(&self, wanted: &ModelRef) -> Result<u32> {
        let (view, mut key) = self.servable(wanted)?;
        key.trusted |= self.require(Role::Run).is_ok();
        match self.load(&view, &key) {
            Err(error) if error.code == Code::Conflict && !key.trusted => Err(Error::new(
                Code::Forbidden,
                format!("{wanted} is an ONNX model, and deploying one needs the run role"),
            )
            .hint("an admin can make such a token with `graven token create NAME --role run`")),
            loaded => loaded.map(|served| served.version),
        }
    }
}

fn served_version(event: Event) -> Option<ModelRef> {
    match event {
        Event::Model(
            name,
            ModelEvent::ModelDeployed { version, .. } | ModelEvent::ModelRolledBack { version, .. },
        ) => Some(ModelRef::version(name, version)),
        _ => None,
    }
}
