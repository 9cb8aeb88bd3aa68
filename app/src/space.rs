//! Named spaces: their versions, and combinations written by hand.

use graven_domain::reference::{ModelRef, Which};
use graven_domain::space::{NamedSpace, SpaceCommand, SpaceVersion};
use graven_projections::space::SpaceView;
use graven_samplers::with_range;
use graven_store::Decision;
use graven_values::{Error, Name, Parameter, Params, Result, Space};

use crate::{Session, WriteOptions, Written};

#[derive(Clone, Default)]
pub struct SpaceEdit {
    /// New parameters, or new ranges for ones that are there.
    pub set: Vec<Parameter>,
    pub remove: Vec<String>,
}

impl SpaceEdit {
    pub(crate) fn apply(&self, space: &Space) -> Result<Space> {
        let mut space = space.clone();
        for new in &self.set {
            let mut parameters = match space.get(&new.name) {
                Some(_) => with_range(&space, &new.name, new.range.clone())?.into(),
                None => [space.parameters(), std::slice::from_ref(new)].concat(),
            };
            let conditional =
                parameters.iter_mut().filter(|old| old.name == new.name && !new.when.is_empty());
            conditional.for_each(|old| old.when = new.when.clone());
            space = Space::new(parameters)?;
        }
        self.remove.iter().try_for_each(|name| space.parameter(name).map(drop))?;
        Ok(Space::new(
            space.parameters().iter().filter(|old| !self.remove.contains(&old.name)).cloned().collect(),
        )?)
    }

    pub(crate) fn summary(&self) -> impl Iterator<Item = String> {
        let set = self.set.iter().map(|parameter| format!("set {}", parameter.name));
        set.chain(self.remove.iter().map(|name| format!("removed {name}")))
    }
}

impl Session {
    /// `wanted` is `NAME`, for the newest version, or `NAME@VERSION`.
    pub fn space(&self, wanted: &str) -> Result<SpaceView> {
        let ModelRef { name, which } = wanted.parse()?;
        self.read(|db| {
            let missing = Error::not_found(format!("there is no space \"{wanted}\""))
                .hint("`graven space define` makes one");
            let Some(newest) = db.space(&name, None)? else {
                return Err(missing.suggest(&name, db.space_names()?).into());
            };
            let missing = missing.hint(format!("the newest is {name}@{}", newest.space.version));
            let found = match which {
                Which::InUse => Some(newest),
                Which::Version(version) => db.space(&name, Some(version))?,
                Which::Alias(_) => None,
            };
            Ok(found.ok_or(missing)?)
        })
    }

    /// Makes no version if the newest is the same.
    pub fn define_space(
        &self,
        name: Name,
        space: Space,
        options: WriteOptions,
    ) -> Result<Written<SpaceView>> {
        self.write_space(name, options, move |tx, name| define(tx, name, space, "defined").map(drop))
    }

    pub fn edit_space(
        &self,
        name: Name,
        edit: SpaceEdit,
        options: WriteOptions,
    ) -> Result<Written<SpaceView>> {
        self.space(&name)?;
        self.write_space(name, options, move |tx, name| {
            let space = edit.apply(tx.state::<NamedSpace>(name)?.newest()?.1)?;
            define(tx, name, space, &edit.summary().collect::<Vec<_>>().join(", ")).map(drop)
        })
    }

    pub fn save_combination(
        &self,
        space: &str,
        name: Name,
        params: Params,
        options: WriteOptions,
    ) -> Result<Written<SpaceView>> {
        let SpaceVersion { name: owner, space, .. } = self.space(space)?.space;
        self.write_space(owner, options, move |tx, owner| {
            tx.execute::<NamedSpace>(owner, SpaceCommand::SaveCombination { name, params, space }).map(drop)
        })
    }

    fn write_space(
        &self,
        name: Name,
        options: WriteOptions,
        decide: impl FnOnce(&mut Decision, &Name) -> Result<()> + Send + 'static,
    ) -> Result<Written<SpaceView>> {
        let own = name.clone();
        let position = self.append(&options, move |tx| decide(tx, &own))?.position;
        Ok(Written { position, value: self.space(&name)? })
    }
}

pub(crate) fn define(tx: &mut Decision, name: &Name, space: Space, reason: &str) -> Result<SpaceVersion> {
    tx.execute::<NamedSpace>(name, SpaceCommand::Define { space: space.clone(), reason: reason.to_owned() })?;
    Ok(SpaceVersion { name: name.clone(), version: tx.state::<NamedSpace>(name)?.newest()?.0, space })
}
