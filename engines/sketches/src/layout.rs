//! Choosing a table's layout, and comparing layouts.

use std::collections::HashSet;
use std::path::Path;

use graven_table::{Categories, Column, Kind, Table};
use graven_values::{Error, Feature, FeatureMap, Layout, Result};

use crate::build::COMMON;
use crate::maps::{self, words};

/// The `likeness` from which two layouts describe one task.
pub const SAME_ISLAND: f64 = 0.7;
const MAX_FEATURES: usize = 2000;
const MAX_WIDTH: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

/// Describes `columns`, but for the target and those that only tell rows apart.
/// Paths of images start at `images`, or else at the working directory.
pub fn layout_of(
    table: &Table,
    target: &str,
    classifies: bool,
    columns: &[&str],
    images: Option<&Path>,
) -> Result<Layout> {
    let target = table.column(target)?;
    let mut features = Vec::new();
    for name in columns {
        let column = table.column(name)?;
        if column.name() != target.name()
            && let Some(map) = map_of(column, images)?
        {
            features.push(Feature { name: column.name().to_owned(), map });
        }
    }
    if features.is_empty() {
        return Err(Error::invalid(format!("{} has no column to describe its rows by", table.name()))
            .hint("a sketch needs a column besides the target and ids"));
    }
    features.sort_by(|a, b| a.name.cmp(&b.name));
    features.dedup();
    let map = if classifies { FeatureMap::Category } else { target.numbers().map(|_| FeatureMap::Number)? };
    let layout = Layout { features, target: Feature { name: target.name().to_owned(), map } };
    check_layout(&layout).map(|()| layout)
}

fn map_of(column: &Column, images: Option<&Path>) -> Result<Option<FeatureMap>> {
    Ok(match column.kind() {
        Kind::Number => (!numbers_the_rows(column.name(), &column.numbers()?)).then_some(FeatureMap::Number),
        Kind::Date => Some(FeatureMap::Date),
        Kind::Text => map_of_text(&column.categories(), images),
    })
}

fn map_of_text(Categories { levels, codes }: &Categories, images: Option<&Path>) -> Option<FeatureMap> {
    let is_image = |cell: &String| image::ImageFormat::from_path(cell).is_ok_and(|it| it.reading_enabled());
    // Without a folder, the names of files that are not at hand are only names.
    let at_hand = || images.is_some() || levels.iter().any(|cell| Path::new(cell).is_file());
    if !levels.is_empty() && levels.iter().all(is_image) && at_hand() {
        return Some(FeatureMap::ImageGrid);
    }
    let filled = codes.iter().filter(|&&code| code != Categories::GAP).count();
    let is_phrase =
        |cell: &&String| (cell.contains(' ') || !cell.is_ascii()) && words::split(cell).len() >= 3;
    if levels.len() * 5 > filled && levels.iter().filter(is_phrase).count() * 2 > levels.len() {
        return Some(FeatureMap::HashedWords);
    }
    (filled < COMMON || levels.len() * 10 < filled * 9).then_some(FeatureMap::Category)
}

/// Whole numbers that never repeat, and either count the rows from 0 or 1 or are named as an id.
fn numbers_the_rows(name: &str, values: &[f64]) -> bool {
    let named = name.ends_with("Id")
        || name.ends_with("ID")
        || key(name)
            .split(|letter: char| !letter.is_alphanumeric())
            .any(|word| matches!(word, "id" | "rownames"));
    let counts = || values.iter().all(|value| (0.0..=values.len() as f64).contains(value));
    let mut seen = HashSet::new();
    values.len() >= COMMON
        && (named || counts())
        && values.iter().all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
}

/// What the spellings of a column's name have in common.
pub(crate) fn key(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The features, then the target: the order of a sketch's blocks and of a scale's axes.
pub(crate) fn columns(layout: &Layout) -> impl Iterator<Item = &Feature> {
    layout.features.iter().chain([&layout.target])
}

/// The share of both layouts' features that the other has too, by name and map. It is 0 if the
/// targets differ in name or in the kind of task.
pub fn likeness(a: &Layout, b: &Layout) -> f64 {
    let keyed = |feature: &Feature| (key(&feature.name), feature.map as u8);
    if keyed(&a.target) != keyed(&b.target) {
        return 0.0;
    }
    let [a, b] = [a, b].map(|layout| layout.features.iter().map(keyed).collect::<HashSet<_>>());
    2.0 * a.intersection(&b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

/// The share of the layout's features that the table has.
pub fn coverage(layout: &Layout, table: &Table) -> f64 {
    let had = layout.features.iter().filter(|feature| table.column(&feature.name).is_ok());
    had.count() as f64 / layout.features.len().max(1) as f64
}

/// Refuses a layout that `layout_of` would not have made.
pub fn check_layout(layout: &Layout) -> Result<()> {
    let refuse = |fault: String| Err(Error::invalid(format!("the layout {fault}")));
    let count = layout.features.len();
    if !(1..=MAX_FEATURES).contains(&count) {
        return refuse(format!("has {count} features, and must have 1 to {MAX_FEATURES}"));
    }
    let width: usize = layout.features.iter().map(|feature| maps::width(feature.map)).sum();
    if width > MAX_WIDTH {
        return refuse(format!("maps a row to {width} numbers, and the limit is {MAX_WIDTH}"));
    }
    let mut seen = HashSet::new();
    for Feature { name, .. } in columns(layout) {
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES {
            return refuse(format!("has a column whose name is empty or over {MAX_NAME_BYTES} bytes"));
        }
        if !seen.insert(key(name)) {
            return refuse(format!("names column {name:?} twice"));
        }
    }
    if !layout.features.is_sorted_by_key(|feature| &feature.name) {
        return refuse("does not list its features in the order of their names".to_owned());
    }
    match layout.target.map {
        FeatureMap::Number | FeatureMap::Category => Ok(()),
        map => refuse(format!("has a target of {map}, which must be a number or a category")),
    }
}
