//! The categories of the pandas frame that a LightGBM model learned from.
//!
//! The file lists each such column's values, in the columns' order, but does not say which columns they were.

use std::collections::HashMap;

use graven_table::Column;
use graven_values::Result;
use serde_json::Value;

use super::text::{Text, damaged, unsupported};

pub struct Levels {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Levels {
    fn new(values: &[Value]) -> Self {
        let name = |value: &Value| match value {
            Value::String(text) => text.clone(),
            other => other
                .as_f64()
                .filter(|_| other.is_f64())
                .map_or_else(|| other.to_string(), |it| it.to_string()),
        };
        let names: Vec<_> = values.iter().map(name).collect();
        Self { places: names.iter().cloned().zip(0..).collect(), names }
    }

    /// An unseen value is a gap. The exact spelling comes first, since pandas keeps `Red` and `red` apart.
    pub fn codes(&self, column: &Column) -> Vec<f64> {
        let code = |(row, code): (usize, u32)| {
            let (text, alike) = (column.text(row), self.names.get(code as usize));
            let exact = if alike.is_some_and(|name| name == text) { None } else { self.places.get(text) };
            exact.map(|place| *place as f64).or(alike.map(|_| code.into())).unwrap_or(f64::NAN)
        };
        column.codes_among(&self.names).into_iter().enumerate().map(code).collect()
    }
}

/// For each feature, its levels if it has any.
pub fn levels(text: &Text, width: usize) -> Result<Vec<Option<Levels>>> {
    let lists: Option<Vec<Vec<Value>>> =
        serde_json::from_str(text.after("pandas_categorical:").unwrap_or("null"))
            .map_err(|_| damaged("its pandas categories cannot be read"))?;
    let lists = lists.unwrap_or_default();
    let infos: Vec<String> = text.header.exactly("feature_infos", width)?;
    let declared = text.after("[categorical_feature: ").unwrap_or_default().trim_end_matches(']');
    let declared: Vec<usize> = declared.split(',').filter_map(|at| at.parse().ok()).collect();
    let is_category =
        |at: &usize| declared.contains(at) || !(infos[*at].starts_with('[') || infos[*at] == "none");
    // An ordered category is a feature of numbers, so only its range tells it.
    let owners = [(0..width).filter(is_category).collect::<Vec<_>>(), (0..width).collect()]
        .iter()
        .find_map(|among| only_pairing(&lists, among, &infos))
        .ok_or_else(|| unsupported("pandas categories that could belong to several of its columns"))?;
    let mut levels: Vec<_> = (0..width).map(|_| None).collect();
    owners.into_iter().zip(&lists).for_each(|(at, list)| levels[at] = Some(Levels::new(list)));
    Ok(levels)
}

/// There is one way to pair the lists with features, in order, if the earliest way is also the latest.
fn only_pairing(lists: &[Vec<Value>], among: &[usize], infos: &[String]) -> Option<Vec<usize>> {
    let owner = |list: &Vec<Value>, features: &mut dyn Iterator<Item = &usize>| {
        features.copied().find(|at| could_be_codes(&infos[*at], list.len()))
    };
    let (mut forward, mut backward) = (among.iter(), among.iter().rev());
    let earliest: Vec<_> = lists.iter().map(|list| owner(list, &mut forward)).collect::<Option<_>>()?;
    let latest: Vec<_> = lists.iter().rev().map(|list| owner(list, &mut backward)).collect::<Option<_>>()?;
    earliest.iter().eq(latest.iter().rev()).then_some(earliest)
}

/// `info` is `[least:greatest]`, `code:code:code` with -1 for a gap, or `none` for a feature that is not used.
fn could_be_codes(info: &str, count: usize) -> bool {
    let is_code = |text: &str| text.parse::<usize>().is_ok_and(|code| code < count);
    match info.strip_prefix('[') {
        Some(range) => range.trim_end_matches(']').split(':').all(is_code),
        None => info == "none" || info.split(':').all(|code| code == "-1" || is_code(code)),
    }
}
