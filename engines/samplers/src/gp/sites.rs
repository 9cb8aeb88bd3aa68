//! Points as the kernel sees them.

use crate::encoding::{Encoding, Point};

/// The squared distance between two unordered choices: as far as half a numeric axis.
const OTHER_CHOICE: f64 = 0.25;

/// A point with 0 at the middle of each numeric axis, where a parameter that does not apply also sits.
pub(super) fn site(point: &Point) -> Vec<f64> {
    point.coordinates().iter().map(|at| if at.is_nan() { 0.0 } else { at - 0.5 }).collect()
}

/// With every axis of equal weight. Another choice is as far as the whole of a numeric axis.
pub(super) fn squared_distance(a: &Point, b: &Point) -> f64 {
    let squares = a.coordinates().iter().zip(b.coordinates()).map(|(a, b)| (a - b) * (a - b));
    squares.filter(|square| !square.is_nan()).map(|square| square.min(1.0)).sum()
}

/// Laid out by axis, so that the kernel's inner loops run over slices.
pub(super) struct Sites {
    pub rows: Vec<Vec<f64>>,
    pub columns: Vec<Column>,
    /// The height of each in the bowl.
    pub heights: Vec<f64>,
}

pub(super) struct Column {
    pub numeric: bool,
    pub values: Vec<f64>,
}

impl Column {
    /// The squared distance between two values, and their inner product.
    #[inline(always)]
    pub fn compare(&self, a: f64, b: f64) -> (f64, f64) {
        if self.numeric {
            ((a - b) * (a - b), a * b)
        } else {
            let apart = if a == b { 0.0 } else { OTHER_CHOICE };
            (apart, (OTHER_CHOICE - apart) / 2.0)
        }
    }
}

impl Sites {
    pub fn new<'a>(encoding: &Encoding, points: impl IntoIterator<Item = &'a Point>) -> Self {
        let columns = encoding
            .axes()
            .iter()
            .map(|axis| Column { numeric: axis.choices().is_none(), values: Vec::new() });
        let mut sites = Self { rows: Vec::new(), columns: columns.collect(), heights: Vec::new() };
        points.into_iter().for_each(|point| sites.push(site(point)));
        sites
    }

    pub fn push(&mut self, site: Vec<f64>) {
        self.columns.iter_mut().zip(&site).for_each(|(column, at)| column.values.push(*at));
        self.heights.push(self.height(&site));
        self.rows.push(site);
    }

    /// The prior mean: a bowl that is lowest in the middle of the space, and about 1 at a random point.
    pub fn height(&self, site: &[f64]) -> f64 {
        let numeric = self.columns.iter().zip(site).filter(|(column, _)| column.numeric);
        self.steepness() * numeric.map(|(_, at)| at * at).sum::<f64>()
    }

    pub fn steepness(&self) -> f64 {
        12.0 / self.columns.len() as f64
    }
}
