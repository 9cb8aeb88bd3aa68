//! The sketch that an owner or a user sends.

use std::collections::HashSet;
use std::path::PathBuf;

use graven_client::Client;
use graven_client::market::{Island, Wanted};
use graven_learners::numbered_classes;
use graven_sketches::{Kind, Options, Scale, Sketch, layout_of};
use graven_table::{Column, Table};
use graven_values::{Error, Feature, FeatureMap, IslandId, Layout, Result};
use serde::Deserialize;
use serde_json::Value;

use super::islands::{self, Choice};

/// Stands for the target in the layout of a table that has none.
const NO_TARGET: &str = "(no target)";

pub enum Spec {
    Built(Recipe),
    /// The JSON of one that was made earlier.
    Given(Vec<u8>),
}

#[derive(Clone, Default)]
pub struct Recipe {
    pub kind: Kind,
    /// Columns that the sketch says nothing of.
    pub ignore: Vec<String>,
    /// The folder that paths of images start at, if not the working folder.
    pub images: Option<PathBuf>,
    pub threads: usize,
}

impl Recipe {
    /// The folder of the table's file, if its first row names a file there.
    pub fn images_beside(path: &std::path::Path, table: &Table) -> Option<PathBuf> {
        let folder = path.parent()?;
        table.columns().iter().any(|column| folder.join(column.text(0)).is_file()).then(|| folder.to_owned())
    }
}

pub struct Preview {
    pub island: Option<IslandId>,
    pub sketch: Value,
}

/// The columns that a given sketch says it describes.
#[derive(Default, Deserialize)]
struct Outline {
    features: Vec<Feature>,
    target: Option<Feature>,
}

impl Recipe {
    /// These columns of the table, but for the ignored, and the target.
    pub(super) fn shown(&self, table: &Table, columns: &[&str], target: Option<&str>) -> Result<Table> {
        let named = |name: &str| table.column(name).map(Column::name);
        let mut hidden = self.ignore.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
        let target = target.map(named).transpose()?;
        hidden.extend(target);
        let mut kept = columns.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        kept.retain(|name| !hidden.contains(name) && seen.insert(*name));
        if kept.is_empty() {
            return Err(Error::invalid(format!("{} has no column left to sketch", table.name()))
                .hint("a sketch needs a column besides the target and those in --ignore"));
        }
        kept.extend(target);
        table.select(&kept)
    }

    pub(super) fn layout(&self, shown: &Table, target: &str, classifies: bool) -> Result<Layout> {
        layout_of(shown, target, classifies, &names(shown), self.images.as_deref())
    }

    pub(super) fn build(&self, shown: &Table, target: Option<&str>, on: Ground) -> Result<Sketch> {
        let scale = on.island().map(|island| Scale::decode(&island.scale.0, &island.layout)).transpose()?;
        let Self { kind, images, threads, .. } = self;
        let options = Options {
            kind: *kind,
            target,
            images: images.as_deref(),
            scale: scale.as_ref(),
            threads: *threads,
        };
        Sketch::build(shown, on.layout(), &options)
    }

    /// A user's sketch for an island. Its labels are left out if they are ignored.
    pub(super) fn for_user(&self, table: &Table, target: Option<&str>, island: &Island) -> Result<Sketch> {
        let ignored =
            |name: &&str| self.ignore.iter().any(|one| table.column(one).is_ok_and(|it| it.name() == *name));
        let target = target.filter(|name| !ignored(name));
        self.build(&self.shown(table, &names(table), target)?, target, Ground::Island(island))
    }
}

/// What a sketch is laid out by.
#[derive(Clone, Copy)]
pub(super) enum Ground<'a> {
    Island(&'a Island),
    New(&'a Layout),
}

impl<'a> Ground<'a> {
    pub fn island(self) -> Option<&'a Island> {
        if let Self::Island(island) = self { Some(island) } else { None }
    }

    pub fn layout(self) -> &'a Layout {
        match self {
            Self::Island(island) => &island.layout,
            Self::New(layout) => layout,
        }
    }
}

pub(super) fn names(table: &Table) -> Vec<&str> {
    table.columns().iter().map(Column::name).collect()
}

/// The column that was named, or else the island's target if the table has it.
pub(super) fn labels<'t>(table: &'t Table, named: Option<&str>, island: &Island) -> Result<Option<&'t str>> {
    let column = named.map(|name| table.column(name)).transpose()?;
    Ok(column.or_else(|| table.column(&island.layout.target.name).ok()).map(Column::name))
}

/// A table with the columns of a given sketch, and its target, by which to choose an island.
pub(super) fn stand_in(json: &[u8]) -> Result<(Table, Option<String>)> {
    let text = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // What is wrong with a file that has no outline, the full reading says better.
    let Outline { features, target } = serde_json::from_slice(text).unwrap_or_default();
    let name = target.as_ref().map(|target| target.name.clone());
    let target = target.unwrap_or(Feature { name: NO_TARGET.to_owned(), map: FeatureMap::Number });
    let layout = Layout { features, target };
    let points = Sketch::from_json(json, &layout)?.as_table(&layout)?;
    Ok((points.with_gaps_for(name.as_deref().as_slice()), name))
}

/// The sketch that a search would send: for the island that is named or fits, or else for a new one.
pub fn preview(
    market: &Client,
    table: &Table,
    target: Option<&str>,
    island: Option<IslandId>,
    recipe: &Recipe,
) -> Result<Preview> {
    let shown = recipe.shown(table, &names(table), target)?;
    let choice = match island {
        Some(id) => Choice::Fits(Box::new(market.island(id)?)),
        None => islands::for_user(market, table, target, &Wanted::default())?,
    };
    if let Choice::Fits(island) = choice {
        let sketch = recipe.for_user(table, labels(table, target, &island)?, &island)?;
        return Ok(Preview { island: Some(island.island), sketch: sketch.to_json(&island.layout) });
    }
    let name = target.unwrap_or(NO_TARGET);
    let shown = shown.with_gaps_for(&[name]);
    let column = shown.column(name)?;
    let classifies = column.kind() != graven_table::Kind::Number || numbered_classes(column)?.is_some();
    let layout = recipe.layout(&shown, name, classifies)?;
    Ok(Preview { island: None, sketch: recipe.build(&shown, target, Ground::New(&layout))?.to_json(&layout) })
}
