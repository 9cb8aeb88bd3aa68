//! Which columns a market's island describes data by, and how each becomes numbers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Sorted by name.
    pub features: Vec<Feature>,
    /// A number for a regression, and else a category.
    pub target: Feature,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub map: FeatureMap,
}

/// Sketches compare only if they were made with the same maps, so a map never changes: a better one
/// gets a new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FeatureMap {
    Number,
    Date,
    Category,
    /// Free text, by its hashed words.
    HashedWords,
    /// The path of an image, by the image's colours and edges.
    ImageGrid,
}
