//! The rows as points to cluster, made a few at a time so that wide maps take little memory.

use graven_values::Layout;
use ndarray::{Array2, s};

use super::column::Column;
use super::rows::Rows;
use crate::geometry::stretches;
use crate::maps::{self, LEVEL_WIDTH};
use crate::scale::{Scale, tame};

pub struct Space<'a> {
    pub rows: &'a Rows,
    pub threads: usize,
    maps: Vec<Map<'a>>,
    width: usize,
}

enum Map<'a> {
    Numbers { numbers: &'a super::column::Numbers, per_unit: f64, stretch: f64 },
    Levels { codes: &'a [u8], directions: Vec<[f32; LEVEL_WIDTH]> },
}

impl<'a> Space<'a> {
    pub fn new(rows: &'a Rows, layout: &Layout, scale: Option<&Scale>, threads: usize) -> Self {
        let columns = rows.columns.iter().zip(stretches(layout)).enumerate();
        let maps = columns.filter_map(|(at, (column, stretch))| match column {
            Column::Numbers(numbers) if numbers.unit > 0.0 => {
                // The island's unit may change, so it counts only as far as it is near the table's own.
                let ratio = scale.map(|scale| numbers.unit / scale.axes[at].unit).filter(|it| it.is_finite());
                let stretch = stretch * ratio.map_or(1.0, |ratio| ratio.clamp(0.5, 1.5));
                Some(Map::Numbers { numbers, per_unit: numbers.unit.recip(), stretch })
            }
            Column::Levels { names, codes } => {
                let direction = |name: &String| {
                    let mut direction = [0.0; LEVEL_WIDTH];
                    maps::add_direction(maps::level_hash(name), stretch, &mut direction);
                    direction.map(|value| value as f32)
                };
                Some(Map::Levels { codes, directions: names.iter().map(direction).collect() })
            }
            _ => None,
        });
        let maps: Vec<_> = maps.collect();
        Self { rows, threads, width: maps.iter().map(Map::width).sum(), maps }
    }

    /// Gaps and rare levels lie at the origin.
    pub fn points(&self, rows: &[u32]) -> Array2<f32> {
        let mut points = Array2::zeros((rows.len(), self.width));
        let mut start = 0;
        for map in &self.maps {
            map.write(rows, points.slice_mut(s![.., start..start + map.width()]));
            start += map.width();
        }
        points
    }
}

impl Map<'_> {
    fn width(&self) -> usize {
        match self {
            Self::Numbers { numbers, .. } => numbers.width,
            Self::Levels { .. } => LEVEL_WIDTH,
        }
    }

    fn write(&self, rows: &[u32], mut out: ndarray::ArrayViewMut2<f32>) {
        for (at, mut out) in out.columns_mut().into_iter().enumerate() {
            let cells = out.iter_mut().zip(rows.iter().map(|&row| row as usize));
            match self {
                Self::Numbers { numbers, per_unit, stretch } => cells.for_each(|(out, row)| {
                    let units = (numbers.values[row * numbers.width + at] - numbers.mean[at]) * per_unit;
                    *out = if units.is_nan() { 0.0 } else { (tame(units) * stretch) as f32 };
                }),
                Self::Levels { codes, directions } => cells.for_each(|(out, row)| {
                    *out = directions.get(usize::from(codes[row])).map_or(0.0, |direction| direction[at]);
                }),
            }
        }
    }
}
