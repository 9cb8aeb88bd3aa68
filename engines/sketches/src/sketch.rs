//! A sketch, and its compact form.

use graven_table::Table;
use graven_values::{Code, Error, Feature, FeatureMap, Layout, OrFail, Result};
use ndarray::{Array1, Array2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::block::{Block, tidy};
use crate::build::MIN_GROUP;
use crate::kernel::Blobs;
use crate::kinds::Kind;
use crate::layout;

pub const MAX_POINTS: usize = 64;
/// The points' shares of the rows are counted in this many parts.
pub const SHARE_PARTS: f64 = 2000.0;
const FORMAT: u8 = 1;

/// Each point stands for a group of rows. A sketch has a meaning only beside its layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Sketch {
    pub(crate) kind: Kind,
    pub(crate) rows: u64,
    pub(crate) parts: Vec<u16>,
    /// One for each feature, then the target's.
    pub(crate) blocks: Vec<Block>,
}

/// Keeps `Sketch` from being deserialised unchecked.
#[derive(Serialize, Deserialize)]
struct Stored(Kind, u64, Vec<u16>, Vec<Block>);

pub(crate) fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![FORMAT]).expect("numbers and lists always serialise")
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    let [FORMAT, body @ ..] = bytes else {
        return Err(Error::invalid(format!("the {what} is not in a format that this graven reads")));
    };
    match postcard::take_from_bytes(body).or_fail(Code::InvalidInput, format!("the {what} is damaged"))? {
        (value, []) => Ok(value),
        _ => Err(Error::invalid(format!("the {what} has bytes after its end"))),
    }
}

impl Sketch {
    pub fn encode(&self) -> Vec<u8> {
        pack(&Stored(self.kind, self.rows, self.parts.clone(), self.blocks.clone()))
    }

    pub fn decode(bytes: &[u8], layout: &Layout) -> Result<Self> {
        let Stored(kind, rows, parts, blocks) = unpack(bytes, "sketch")?;
        Self { kind, rows, parts, blocks }.checked(layout)
    }

    pub(crate) fn checked(self, layout: &Layout) -> Result<Self> {
        let refuse = |fault: String| {
            Err(Error::invalid(format!("the sketch {fault}"))
                .hint("build it again for this island's columns"))
        };
        let (points, features) = (self.points(), self.blocks.len().saturating_sub(1));
        if self.blocks.len() != layout.features.len() + 1 {
            return refuse(format!("has {features} features, and the island has {}", layout.features.len()));
        }
        if !(1..=MAX_POINTS).contains(&points) || self.parts.contains(&0) {
            return refuse(format!("must have 1 to {MAX_POINTS} points, each with a share of the rows"));
        }
        if self.rows < (points * MIN_GROUP) as u64 || self.rows > u64::from(u32::MAX) {
            return refuse(format!("cannot have {points} points from {} rows", self.rows));
        }
        let mut columns = layout::columns(layout).zip(&self.blocks);
        if let Some((Feature { name, map }, _)) = columns.find(|(it, block)| !block.is_sound(it.map, points))
        {
            return refuse(format!("does not hold a valid {map} for each point in column {name:?}"));
        }
        if !self.blocks[..features].iter().any(Block::is_known) {
            return refuse("describes none of the features".to_owned());
        }
        Ok(self)
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn points(&self) -> usize {
        self.parts.len()
    }

    /// False too if the labels were all too rare to tell of.
    pub fn is_labelled(&self) -> bool {
        self.blocks.last().is_some_and(Block::is_known)
    }

    /// The features that its table had.
    pub fn columns<'l>(&self, layout: &'l Layout) -> Vec<&'l str> {
        self.had(layout).map(|(feature, _)| feature.name.as_str()).collect()
    }

    fn had<'l>(&self, layout: &'l Layout) -> impl Iterator<Item = (&'l Feature, &Block)> {
        layout.features.iter().zip(&self.blocks).filter(|(_, block)| **block != Block::Absent)
    }

    pub(crate) fn shares(&self) -> Array1<f32> {
        let parts: Array1<f32> = self.parts.iter().map(|&parts| f32::from(parts)).collect();
        &parts / parts.sum()
    }

    /// A row for each point, with the features that its table had: the mean number or date, and the
    /// commonest category. Text and images cannot be made from a sketch, so their cells are empty.
    pub fn as_table(&self, layout: &Layout) -> Result<Table> {
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        let columns: Vec<_> = self.had(layout).map(|(feature, block)| self.cells(feature, block)).collect();
        for row in 0..=self.points() {
            writer.write_record(columns.iter().map(|cells| &cells[row])).or_fail(Code::Internal, "a row")?;
        }
        Table::parse(&writer.into_inner().or_fail(Code::Internal, "a table")?, "the sketch's points")
    }

    /// The column's name, then its cells.
    fn cells(&self, feature: &Feature, block: &Block) -> Vec<String> {
        let date = |seconds: f64| jiff::Timestamp::from_second(seconds as i64).map(|it| it.to_string());
        let cells: Vec<String> = match (block, feature.map) {
            // With an exponent, no number can be taken for one with a thousands mark.
            (Block::Numbers(it), FeatureMap::Number) => {
                it.means().map(|it| format!("{:e}", tidy(it))).collect()
            }
            (Block::Numbers(it), FeatureMap::Date) => {
                it.means().map(|it| date(it).unwrap_or_default()).collect()
            }
            (Block::Levels(levels), _) => {
                let name =
                    |mix: &Vec<(u8, u8)>| mix.first().map(|it| levels.names[usize::from(it.0)].clone());
                levels.mixes.iter().map(|mix| name(mix).unwrap_or_default()).collect()
            }
            _ => vec![String::new(); self.points()],
        };
        [feature.name.clone()].into_iter().chain(cells).collect()
    }

    /// The points in the own units of the features that hold numbers, and their weights for the
    /// kernel exp(-gamma |a-b|²) on those units, as tools that do not scale columns use it.
    pub fn unscaled(&self, gamma: f64) -> (Vec<Vec<f64>>, Vec<f32>) {
        let features = self.blocks[..self.blocks.len() - 1].iter().filter_map(Block::moments);
        let columns: Vec<_> = features.filter(|column| column.means.len() == self.points()).collect();
        let shape = (self.points(), columns.len());
        let offset = |(point, at): (usize, usize)| columns[at].means[point] - columns[at].means[0];
        let blobs = Blobs {
            means: Array2::from_shape_fn(shape, |place| (offset(place) * gamma.sqrt()) as f32),
            variances: Array2::from_shape_fn(shape, |(point, at)| {
                (columns[at].variances[point] * gamma) as f32
            }),
            shares: self.shares(),
        };
        let point = |point| columns.iter().map(|column| tidy(column.means[point])).collect();
        ((0..self.points()).map(point).collect(), self.kind.summary().weights(&blobs).to_vec())
    }
}
