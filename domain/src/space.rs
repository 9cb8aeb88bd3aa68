//! A named search space: its versions, and the combinations that were written for it by hand.

use std::collections::BTreeMap;

use graven_values::{Error, Name, Params, Result, Space};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpaceVersion {
    pub name: Name,
    /// From 1.
    pub version: u32,
    pub space: Space,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct NamedSpace {
    newest: Option<(u32, Space)>,
    combinations: BTreeMap<Name, Params>,
}

pub enum SpaceCommand {
    /// Makes no version if the newest is the same.
    Define { space: Space, reason: String },
    /// It must be a point of `space`, one of the versions. Values that are not given stay as it had them.
    SaveCombination { name: Name, params: Params, space: Space },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum SpaceEvent {
    SpaceDefined { version: u32, space: Space, reason: String },
    CombinationSaved { name: Name, params: Params },
}

crate::aggregate!(NamedSpace, stream: "space" / Name, command: SpaceCommand, event: SpaceEvent);

impl NamedSpace {
    pub fn newest(&self) -> Result<(u32, &Space)> {
        let missing = || Error::not_found("there is no such space").hint("`graven space list` shows them");
        self.newest.as_ref().map(|(version, space)| (*version, space)).ok_or_else(missing)
    }

    fn decide(&self, command: SpaceCommand) -> Result<Vec<SpaceEvent>> {
        Ok(match (command, &self.newest) {
            (SpaceCommand::Define { space, .. }, Some((_, newest))) if space == *newest => vec![],
            (SpaceCommand::Define { space, reason }, newest) => {
                let version = newest.as_ref().map_or(1, |(version, _)| version + 1);
                vec![SpaceEvent::SpaceDefined { version, space, reason }]
            }
            (SpaceCommand::SaveCombination { name, params, space }, _) => {
                let mut whole = self.combinations.get(&name).cloned().unwrap_or_default();
                whole.retain(|parameter, _| space.get(parameter).is_some());
                whole.extend(params);
                vec![SpaceEvent::CombinationSaved { name, params: space.conform(&whole)? }]
            }
        })
    }

    fn evolve(&mut self, event: SpaceEvent) {
        match event {
            SpaceEvent::SpaceDefined { version, space, .. } => self.newest = Some((version, space)),
            SpaceEvent::CombinationSaved { name, params } => drop(self.combinations.insert(name, params)),
        }
    }
}
