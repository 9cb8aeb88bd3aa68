//! A model that LightGBM saved as text, run by our own tree walker.

mod categories;
mod text;
mod trees;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use graven_learners::foreign::Forest;
use graven_learners::{Predictions, softmax};
use graven_table::{Column, Kind, Table};
use graven_values::{Error, Result};

use self::categories::Levels;
use self::text::{Section, Text, unsupported};
use crate::layout::{name, read};
use crate::manifest::Manifest;
use crate::onnx::inputs::{named, numbers};

pub struct Lightgbm {
    pub manifest: Manifest,
    /// Empty for a regression.
    pub classes: Vec<String>,
    features: Vec<String>,
    /// For each feature that was a category of pandas.
    levels: Vec<Option<Levels>>,
    forest: Forest,
    /// A random forest's rounds, whose mean it takes, or else 1.
    divisor: f64,
    link: Link,
}

/// From a sum of leaves to a prediction.
#[derive(Clone, Copy)]
enum Link {
    Identity,
    SignedSquare,
    Exp,
    Logistic { slope: f64 },
    Softmax,
}

pub fn is_model(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(32).read_to_end(&mut start)).is_ok()
        && Text::begins(&String::from_utf8_lossy(&start))
}

impl Lightgbm {
    pub fn open(file: &Path, manifest: Manifest) -> Result<Self> {
        let opened = Self::parse(&String::from_utf8_lossy(&read(file)?), manifest);
        opened.map_err(|error| Error { message: format!("{}: {error}", name(file)), ..error })
    }

    fn parse(text: &str, manifest: Manifest) -> Result<Self> {
        let text = Text::split(text)?;
        let features: Vec<String> = text.header.list("feature_names")?;
        let (link, outputs) = (Link::of(&text.header)?, text.header.one::<usize>("num_tree_per_iteration")?);
        let count = match (link, outputs) {
            (Link::Softmax, 2..) => outputs,
            (Link::Logistic { .. }, 1) => 2,
            (Link::Identity | Link::SignedSquare | Link::Exp, 1) => 0,
            _ => return Err(text::damaged("its objective does not suit its trees a round")),
        };
        if text.trees.is_empty() || text.trees.len() % outputs != 0 {
            return Err(text::damaged("it lacks a tree"));
        }
        check_count("columns", &manifest.columns, features.len())?;
        check_count("classes", &manifest.classes, count)?;
        let name = |class: usize| manifest.classes.get(class).cloned().unwrap_or_else(|| class.to_string());
        let trees = text.trees.iter().map(trees::nodes).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            classes: (0..count).map(name).collect(),
            levels: categories::levels(&text, features.len())?,
            forest: Forest::new(&trees, features.len(), outputs).map_err(text::damaged)?,
            divisor: if text.header.has("average_output") { (trees.len() / outputs) as f64 } else { 1.0 },
            manifest,
            features,
            link,
        })
    }

    pub fn needs(&self) -> Vec<String> {
        if self.manifest.columns.is_empty() { &self.features } else { &self.manifest.columns }.clone()
    }

    /// By name. Where the model or the table only numbers its columns, those of `offered` in order.
    pub fn columns<'t>(&self, offered: &[&'t Column], table: &'t Table) -> Result<Vec<&'t Column>> {
        let listed = !self.manifest.columns.is_empty();
        let names = if listed { &self.manifest.columns } else { &self.features };
        let by_name: Result<Vec<_>> = names.iter().map(|name| named(name, table)).collect();
        let is_unnamed = are_numbered(names.iter().map(String::as_str), "Column_");
        if by_name.is_ok() || !(is_unnamed || is_array(table)) {
            return by_name;
        }
        if offered.len() == names.len() {
            return Ok(offered.to_vec());
        }
        let (wanted, given) = (names.len(), offered.len());
        Err(Error::invalid(format!("the model takes {wanted} columns, but {} has {given}", table.name()))
            .hint(format!(
                "give just those, in order, or list them as `columns` in a {} beside it",
                Manifest::FILE
            )))
    }

    pub fn predict(&self, table: &Table, threads: usize) -> Result<Predictions> {
        let columns = self.columns(&self.manifest.all_but_target(table), table)?;
        // As in LightGBM, an array of numbers holds the categories' codes.
        let is_coded = |column: &Column| {
            column.kind() == Kind::Number && is_array(table) && table.column(&self.needs()[0]).is_err()
        };
        let mut sums = self.forest.sums(table.rows(), threads, &|at| match &self.levels[at] {
            Some(levels) if !is_coded(columns[at]) => Ok(levels.codes(columns[at])),
            _ => numbers(columns[at]),
        })?;
        sums.iter_mut().for_each(|sum| *sum /= self.divisor);
        match self.link {
            Link::Identity => {}
            Link::SignedSquare => sums.iter_mut().for_each(|sum| *sum *= sum.abs()),
            Link::Exp => sums.iter_mut().for_each(|sum| *sum = sum.exp()),
            Link::Logistic { slope } => {
                let second = sums.iter().map(|sum| 1.0 / (1.0 + (-slope * sum).exp()));
                sums = second.flat_map(|second| [1.0 - second, second]).collect();
            }
            Link::Softmax => sums.chunks_exact_mut(self.classes.len()).for_each(softmax),
        }
        Ok(match self.classes.clone() {
            classes if classes.is_empty() => Predictions::Values(sums),
            classes => Predictions::Classes { classes, probabilities: sums },
        })
    }
}

impl Link {
    fn of(header: &Section) -> Result<Self> {
        let words: Vec<String> = header.list("objective").unwrap_or_default();
        let slope = words.iter().find_map(|word| word.strip_prefix("sigmoid:")?.parse().ok());
        Ok(match words.first().map_or("custom", String::as_str) {
            "regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape" => {
                if words.iter().any(|word| word == "sqrt") { Self::SignedSquare } else { Self::Identity }
            }
            "poisson" | "gamma" | "tweedie" => Self::Exp,
            "binary" => Self::Logistic { slope: slope.ok_or_else(|| text::damaged("it has no sigmoid"))? },
            "cross_entropy" => Self::Logistic { slope: 1.0 },
            "multiclass" => Self::Softmax,
            other => return Err(unsupported(&format!("the objective {other:?}"))),
        })
    }
}

fn check_count(key: &str, listed: &[String], count: usize) -> Result<()> {
    if listed.is_empty() || listed.len() == count {
        return Ok(());
    }
    Err(Error::invalid(format!("it has {count} {key}, but {} lists {}", Manifest::FILE, listed.len()))
        .hint(format!("list all of its {key} in order, or none")))
}

fn are_numbered<'a>(names: impl Iterator<Item = &'a str>, prefix: &str) -> bool {
    names.enumerate().all(|(at, name)| name.strip_prefix(prefix).is_some_and(|rest| rest.parse() == Ok(at)))
}

/// The Python package names an array's columns so.
fn is_array(table: &Table) -> bool {
    are_numbered(table.columns().iter().map(Column::name), "x")
}
