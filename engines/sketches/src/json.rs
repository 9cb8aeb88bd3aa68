//! A sketch as JSON that its owner can read before sharing it. It holds all that the compact form does.

use std::collections::BTreeMap;

use graven_values::{Code, Error, Feature, FeatureMap, Layout, OrFail, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::block::{Block, Levels, MAX_STEPS, Numbers, PARTS, tidy};
use crate::kinds::Kind;
use crate::layout::key;
use crate::sketch::{SHARE_PARTS, Sketch};

/// The Gaussian kernel on columns in the island's units. Another way to compare gets another name.
pub const KERNEL: &str = "island_gaussian";
const REBUILD: &str = "build the sketch from the table with `graven market spec`";

#[derive(Serialize, Deserialize)]
struct Document {
    kernel: String,
    kind: Kind,
    rows: u64,
    shares: Vec<f64>,
    features: Vec<Described>,
    target: Option<Described>,
}

/// A column that is withheld has a name and a map alone.
#[derive(Serialize, Deserialize)]
struct Described {
    name: String,
    map: FeatureMap,
    #[serde(skip_serializing_if = "Option::is_none")]
    rounded_to: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    means: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    spreads: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<BTreeMap<String, f64>>,
}

impl Described {
    fn of(Feature { name, map }: &Feature, block: &Block) -> Option<Self> {
        let (name, map) = (name.clone(), *map);
        let bare = Self { name, map, rounded_to: None, means: vec![], spreads: vec![], values: vec![] };
        let short = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
        Some(match block {
            Block::Absent => return None,
            Block::Withheld => bare,
            Block::Numbers(numbers) => Self {
                rounded_to: Some(numbers.step),
                means: numbers.means().map(tidy).collect(),
                spreads: numbers.deviations().map(short).collect(),
                ..bare
            },
            Block::Levels(Levels { names, mixes }) => {
                let named = |&(level, parts): &(u8, u8)| {
                    (names[usize::from(level)].clone(), f64::from(parts) / f64::from(PARTS))
                };
                Self { values: mixes.iter().map(|mix| mix.iter().map(named).collect()).collect(), ..bare }
            }
        })
    }

    fn block(&self, feature: &Feature) -> Result<Block> {
        let refuse =
            |fault: String| Err(Error::invalid(format!("column {:?} of the sketch {fault}", self.name)));
        if self.map != feature.map {
            return refuse(format!("has the map {}, and the island's is {}", self.map, feature.map));
        }
        Ok(match (self.rounded_to, self.means.is_empty(), self.values.is_empty()) {
            (None, true, true) => Block::Withheld,
            (Some(step), false, true) => {
                let in_range = self.means.iter().all(|mean| (mean / step).abs() <= MAX_STEPS as f64);
                if !in_range || self.spreads.iter().any(|&spread| spread < 0.0) {
                    return refuse("has a negative spread, or a mean too large for its rounding".to_owned());
                }
                Block::Numbers(Numbers::round(step, &self.means, &self.spreads))
            }
            (None, true, false) => {
                let parts = |share: &f64| (share * f64::from(PARTS)).round() as u8;
                let mixes =
                    self.values.iter().map(|mix| mix.iter().map(|(name, it)| (&**name, parts(it))).collect());
                Block::Levels(Levels::of(mixes.collect()))
            }
            _ => return refuse("must have either `values`, or `means` and `rounded_to`".to_owned()),
        })
    }
}

impl Sketch {
    pub fn to_json(&self, layout: &Layout) -> Value {
        let features = layout.features.iter().zip(&self.blocks);
        json!(Document {
            kernel: KERNEL.to_owned(),
            kind: self.kind,
            rows: self.rows,
            shares: self.parts.iter().map(|&parts| f64::from(parts) / SHARE_PARTS).collect(),
            features: features.filter_map(|(feature, block)| Described::of(feature, block)).collect(),
            target: self.blocks.last().and_then(|block| Described::of(&layout.target, block)),
        })
    }

    /// Its columns may come in any order, and some of the layout's may be missing.
    pub fn from_json(bytes: &[u8], layout: &Layout) -> Result<Self> {
        let document = parse(bytes).map_err(|error| error.hint(REBUILD))?;
        let mut blocks = vec![Block::Absent; layout.features.len()];
        for column in &document.features {
            let name = &column.name;
            let Some(at) = layout.features.iter().position(|feature| key(&feature.name) == key(name)) else {
                return Err(Error::invalid(format!(
                    "the sketch has column {name:?}, and the island has not"
                ))
                .suggest(name, layout.features.iter().map(|feature| &feature.name)));
            };
            if std::mem::replace(&mut blocks[at], column.block(&layout.features[at])?) != Block::Absent {
                return Err(Error::invalid(format!("the sketch has column {name:?} twice")).hint(REBUILD));
            }
        }
        blocks.push(match &document.target {
            Some(Described { name, .. }) if key(name) != key(&layout.target.name) => {
                let message =
                    format!("the sketch's target is {name:?}, and the island's is {:?}", layout.target.name);
                return Err(Error::invalid(message).hint(REBUILD));
            }
            Some(target) => target.block(&layout.target)?,
            None => Block::Absent,
        });
        let parts = document.shares.iter().map(|share| (share * SHARE_PARTS).round() as u16).collect();
        Self { kind: document.kind, rows: document.rows, parts, blocks }.checked(layout)
    }
}

fn parse(bytes: &[u8]) -> Result<Document> {
    const NOT_A_NUMBER: &str = "the sketch holds NaN, an infinity or null where a number must be";
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let value: Value = serde_json::from_slice(bytes).map_err(|cause| {
        // JSON has no NaN, but Python writes it.
        let line = bytes.split(|&byte| byte == b'\n').nth(cause.line().saturating_sub(1)).unwrap_or_default();
        match line.get(cause.column().saturating_sub(1)..) {
            Some([b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..]) => Error::invalid(NOT_A_NUMBER),
            _ => Error::invalid(format!("the sketch is not JSON: {cause}")),
        }
    })?;
    if value.get("gamma").is_some() && value.get("beta").is_some() {
        return Err(Error::invalid(
            "the sketch is the `learnware` package's, built with another kernel on unscaled, unnamed columns",
        ));
    }
    if let Some(kernel) = value.get("kernel").filter(|kernel| *kernel != KERNEL) {
        return Err(Error::invalid(format!(
            "the sketch was built with another kernel: {kernel}, not {KERNEL:?}"
        )));
    }
    if lists_null(&value) {
        return Err(Error::invalid(NOT_A_NUMBER));
    }
    serde_json::from_value(value).or_fail(Code::InvalidInput, "the file is not a sketch")
}

/// Most writers turn NaN into null.
fn lists_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| item.is_null() || lists_null(item)),
        Value::Object(fields) => fields.values().any(lists_null),
        _ => false,
    }
}
