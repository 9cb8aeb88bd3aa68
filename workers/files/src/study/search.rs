//! What a study searches: its space, with that of each candidate model.

use graven_domain::declaration::SpaceChoice;
use graven_domain::reference::{ModelRef, Which};
use graven_values::{Range, Result, Space};

use super::candidates::{self, Candidate};
use crate::document::Place;
use crate::item::{Item, Table};
use crate::space::assemble;

pub(super) struct Search<'d> {
    pub space: SpaceChoice,
    pub place: Place<'d>,
    pub candidates: Vec<Candidate<'d>>,
}

impl<'d> Search<'d> {
    pub fn read(root: &Table<'d>) -> Result<Self> {
        let item = root.get("space");
        let place = item.map_or(root.place, |item| item.place);
        let candidates = root.read("candidate", candidates::read)?.unwrap_or_default();
        let space = match item {
            Some(item) if item.as_text().is_some() && candidates.is_empty() => named(item)?,
            _ => SpaceChoice::Inline(assemble(
                &candidates::join(candidates::parameters_in(item)?, &candidates)?,
                place,
            )?),
        };
        Ok(Self { space, place, candidates })
    }

    pub fn inline(&self) -> Option<&Space> {
        match &self.space {
            SpaceChoice::Inline(space) => Some(space),
            SpaceChoice::Named(_) => None,
        }
    }

    /// Whether it is known that the combinations never run out.
    pub fn is_endless(&self) -> bool {
        let mut parameters = self.inline().into_iter().flat_map(Space::parameters);
        parameters.any(
            |parameter| matches!(parameter.range, Range::Float { min, max, step: None, .. } if min < max),
        )
    }
}

fn named(item: Item) -> Result<SpaceChoice> {
    match item.parsed::<ModelRef>()?.which {
        Which::Alias(version) => Err(item.place.refuse(
            format!("a space's version is a number, not \"{version}\""),
            "write \"NAME\" or \"NAME@3\"",
        )),
        Which::InUse | Which::Version(_) => Ok(SpaceChoice::Named(item.text()?.to_owned())),
    }
}
