//! The tag library: a tree for each level. Owners may also use tags that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use graven_values::{Error, Name, Result};
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Business,
    Task,
    DataType,
    ModelType,
    ModelSize,
}

/// Each tag, followed by those below it. Logs record only changes to this, so no line may change.
const DEFAULTS: &[(Level, &[&str])] = &[
    (Level::Business, &["finance", "credit", "fraud", "insurance"]),
    (Level::Business, &["health", "diagnosis"]),
    (Level::Business, &["retail", "pricing", "churn", "demand"]),
    (Level::Business, &["transport", "aviation", "logistics"]),
    (Level::Business, &["industry", "energy", "manufacturing", "construction"]),
    (Level::Business, &["science", "biology", "climate"]),
    (Level::Business, &["hospitality"]),
    (Level::Business, &["computing"]),
    (Level::Business, &["education"]),
    (Level::Task, &["classification", "binary", "multiclass"]),
    (Level::Task, &["regression"]),
    (Level::DataType, &["tabular", "table"]),
    (Level::DataType, &["text"]),
    (Level::DataType, &["image"]),
    (Level::ModelType, &["trees", "boosting", "forest"]),
    (Level::ModelType, &["linear"]),
    (Level::ModelType, &["neural"]),
    (Level::ModelType, &["ensemble"]),
    (Level::ModelSize, &["small"]),
    (Level::ModelSize, &["medium"]),
    (Level::ModelSize, &["large"]),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub level: Level,
    pub parent: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TagLibrary(pub BTreeMap<Name, Place>);

pub enum TagCommand {
    /// Adds a tag, or moves it. Under a parent, it has the parent's level.
    Define {
        tag: Name,
        level: Option<Level>,
        parent: Option<Name>,
    },
    Remove {
        tag: Name,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum TagEvent {
    TagDefined { tag: Name, place: Place },
    TagRemoved { tag: Name },
}

crate::aggregate!(TagLibrary, stream: "tags" / str, command: TagCommand, event: TagEvent);

/// Tags are the same in any letter case.
pub fn folded(tag: &str) -> Name {
    Name::from_lossy(&tag.to_lowercase())
}

impl Default for TagLibrary {
    fn default() -> Self {
        let tags = DEFAULTS.iter().flat_map(|&(level, family)| {
            let place = move |at: usize| Place { level, parent: (at > 0).then(|| folded(family[0])) };
            family.iter().enumerate().map(move |(at, tag)| (folded(tag), place(at)))
        });
        Self(tags.collect())
    }
}

impl TagLibrary {
    pub const ID: &str = "library";

    /// The tag and all below it. A level's name stands above the level's own tags.
    pub fn family(&self, tag: &Name) -> BTreeSet<Name> {
        let above = |place: &Place| place.parent.clone().unwrap_or_else(|| folded(&place.level.to_string()));
        let below = self.0.iter().filter(|(_, place)| above(place) == *tag);
        below.flat_map(|(child, _)| self.family(child)).chain([tag.clone()]).collect()
    }

    /// Those that say what the data is about: the business level's, and any that the library lacks.
    pub fn topics(&self, tags: &BTreeSet<Name>) -> BTreeSet<Name> {
        tags.iter()
            .filter(|tag| self.0.get(*tag).is_none_or(|place| place.level == Level::Business))
            .cloned()
            .collect()
    }

    fn place(&self, tag: &Name) -> Result<&Place> {
        let missing =
            || Error::not_found(format!("the library has no tag \"{tag}\"")).suggest(tag, self.0.keys());
        self.0.get(tag).ok_or_else(missing)
    }

    fn decide(&self, command: TagCommand) -> Result<Vec<TagEvent>> {
        match command {
            TagCommand::Define { tag, .. } if tag.parse::<Level>().is_ok() => {
                Err(Error::invalid(format!("\"{tag}\" is the name of a level")))
            }
            TagCommand::Define { tag, parent: Some(parent), .. } if self.family(&tag).contains(&parent) => {
                Err(Error::invalid(format!("\"{tag}\" cannot lie below itself")))
            }
            TagCommand::Define { tag, level, parent } => {
                let above = parent.as_ref().map(|parent| self.place(parent)).transpose()?;
                let level = above.map(|place| place.level).or(level);
                let level = level.ok_or_else(|| Error::invalid("a tag needs a level or a parent"))?;
                let moved = self.family(&tag).into_iter().map(|one| {
                    let parent = if one == tag { parent.clone() } else { self.0[&one].parent.clone() };
                    (one, Place { level, parent })
                });
                let changed = moved.filter(|(tag, place)| self.0.get(tag) != Some(place));
                Ok(changed.map(|(tag, place)| TagEvent::TagDefined { tag, place }).collect())
            }
            TagCommand::Remove { tag } => {
                self.place(&tag)?;
                if self.family(&tag).len() > 1 {
                    return Err(Error::conflict(format!("other tags lie below \"{tag}\""))
                        .hint("move or remove them first"));
                }
                Ok(vec![TagEvent::TagRemoved { tag }])
            }
        }
    }

    fn evolve(&mut self, event: TagEvent) {
        match event {
            TagEvent::TagDefined { tag, place } => drop(self.0.insert(tag, place)),
            TagEvent::TagRemoved { tag } => drop(self.0.remove(&tag)),
        }
    }
}
