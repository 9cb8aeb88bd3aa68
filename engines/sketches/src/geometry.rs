//! Sketches as vectors in the space of an island's kernel.

use std::path::Path;

use graven_table::Table;
use graven_values::{FeatureMap, Layout, Result};
use ndarray::{Array2, ArrayView1, ArrayView2, s};

use crate::kernel::{self, Blobs};
use crate::layout;
use crate::maps::{self, Cells};
use crate::scale::Scale;
use crate::sketch::Sketch;

/// The variance of all features together, and of the target, in the kernel's units.
pub(crate) const FEATURES_VARIANCE: f64 = 0.75;
pub(crate) const TARGET_VARIANCE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Inputs,
    /// Adds the target, so that the same inputs with other label rules lie apart.
    Joint,
}

/// Weighted points, scaled so that the kernel is exp(-|a-b|²).
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    pub width: usize,
    /// `width` numbers for each weight.
    pub points: Vec<f32>,
    /// None is negative, and they need not sum to 1.
    pub weights: Vec<f32>,
    /// Its inner product with itself: the square of its length.
    pub norm: f64,
    /// How many rows its sketch describes.
    pub rows: u64,
}

impl Embedding {
    pub(crate) fn matrix(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.weights.len(), self.width), &self.points)
            .expect("a point for each weight")
    }

    pub(crate) fn density(&self, at: ArrayView2<f32>) -> ndarray::Array1<f32> {
        kernel::gram(at, self.matrix()).dot(&ArrayView1::from(&self.weights))
    }
}

/// Its sketches and scale must be those of its layout.
#[derive(Clone, Debug)]
pub struct Geometry {
    layout: Layout,
    scale: Scale,
    stretches: Vec<f64>,
}

/// The length of each column's unit in the kernel's space. A text or an image counts as four columns.
pub(crate) fn stretches(layout: &Layout) -> Vec<f64> {
    let counts = layout.features.iter().map(|feature| match feature.map {
        FeatureMap::HashedWords | FeatureMap::ImageGrid => 4.0,
        _ => 1.0,
    });
    let total: f64 = counts.clone().sum();
    counts.map(|count| FEATURES_VARIANCE * count / total).chain([TARGET_VARIANCE]).map(f64::sqrt).collect()
}

impl Geometry {
    pub fn new(layout: &Layout, scale: &Scale) -> Self {
        Self { layout: layout.clone(), scale: scale.clone(), stretches: stretches(layout) }
    }

    /// The geometry of only those features that a user's sketch describes. Members embedded in it
    /// compare fairly with that user; in the whole geometry, those near the island's centre in the
    /// other features seem nearer than they are.
    #[must_use]
    pub fn narrowed(&self, user: &Sketch) -> Self {
        let features = &user.blocks[..self.layout.features.len()];
        let mut narrowed = self.clone();
        let lacking = narrowed.stretches.iter_mut().zip(features).filter(|(_, block)| !block.is_known());
        lacking.for_each(|(stretch, _)| *stretch = 0.0);
        narrowed
    }

    /// The `width` of its embeddings.
    pub fn width(&self, view: View) -> usize {
        self.spans(view).last().map_or(0, |span| span.end)
    }

    /// Where each column's numbers lie in a point.
    fn spans(&self, view: View) -> impl Iterator<Item = std::ops::Range<usize>> {
        let count = self.layout.features.len() + usize::from(view == View::Joint);
        layout::columns(&self.layout).take(count).scan(0, |end, feature| {
            let start = std::mem::replace(end, *end + maps::width(feature.map));
            Some(start..*end)
        })
    }

    /// A column that the sketch lacks is taken to vary as it does on the whole island.
    pub fn embed(&self, sketch: &Sketch, view: View) -> Embedding {
        let (width, blobs) = (self.width(view), self.blobs(sketch, view));
        let weights = sketch.kind.summary().weights(&blobs).to_vec();
        let embedding = Embedding {
            width,
            points: blobs.means.into_raw_vec_and_offset().0,
            weights,
            norm: 0.0,
            rows: sketch.rows,
        };
        Embedding { norm: self.inner(&embedding, &embedding), ..embedding }
    }

    pub(crate) fn blobs(&self, sketch: &Sketch, view: View) -> Blobs {
        let width = self.width(view);
        let zeros = || Array2::zeros((sketch.points(), width));
        let mut blobs = Blobs { means: zeros(), variances: zeros(), shares: sketch.shares() };
        for (column, span) in self.spans(view).enumerate() {
            let (axis, stretch) = (&self.scale.axes[column], self.stretches[column]);
            let Some(moments) = sketch.blocks[column].moments() else {
                let variance = if axis.unit > 0.0 { stretch * stretch / span.len() as f64 } else { 0.0 };
                blobs.variances.slice_mut(s![.., span]).fill(variance as f32);
                continue;
            };
            let places = (0..sketch.points()).flat_map(|point| (0..span.len()).map(move |at| (point, at)));
            for ((point, at), (&mean, &variance)) in places.zip(moments.means.iter().zip(&moments.variances))
            {
                let (mean, variance) = axis.place(at, mean, variance);
                blobs.means[(point, span.start + at)] = (mean * stretch) as f32;
                blobs.variances[(point, span.start + at)] = (variance * stretch * stretch) as f32;
            }
        }
        blobs
    }

    /// # Panics
    /// If the two are of different views.
    pub fn inner(&self, a: &Embedding, b: &Embedding) -> f64 {
        let densities = b.density(a.matrix());
        densities
            .iter()
            .zip(&a.weights)
            .map(|(&density, &weight)| f64::from(density) * f64::from(weight))
            .sum()
    }

    /// The squared maximum mean discrepancy (Gretton and others, 2012).
    pub fn distance(&self, a: &Embedding, b: &Embedding) -> f64 {
        (a.norm + b.norm - 2.0 * self.inner(a, b)).max(0.0)
    }

    /// For each row, the kernel density there of each embedding of `View::Inputs`.
    /// A gap, and a column that the table lacks, are left out of the distances.
    pub fn locate(&self, table: &Table, images: Option<&Path>, embeddings: &[Embedding]) -> Result<Vec<f32>> {
        const CHUNK: usize = 1024;
        let columns = self.read(table, images)?;
        let mut densities = Array2::zeros((table.rows(), embeddings.len()));
        for start in (0..table.rows()).step_by(CHUNK) {
            let rows = start..table.rows().min(start + CHUNK);
            let placed = self.place_rows(&columns, rows.clone(), View::Inputs);
            for (at, embedding) in embeddings.iter().enumerate() {
                let gram = kernel::gram_with_gaps(&placed, embedding.matrix());
                densities
                    .slice_mut(s![rows.clone(), at])
                    .assign(&gram.dot(&ArrayView1::from(&embedding.weights)));
            }
        }
        Ok(densities.into_raw_vec_and_offset().0)
    }

    /// The rows with their labels, and the geometry of only those features that the table has.
    pub(crate) fn place_labelled(&self, table: &Table, target: &str) -> Result<(Self, Array2<f32>)> {
        let (mut columns, mut narrowed) = (self.read(table, None)?, self.clone());
        columns.push(Some(Cells::read(table.column(target)?, self.layout.target.map, None, 1)?));
        let lacking = narrowed.stretches.iter_mut().zip(&columns).filter(|(_, cells)| cells.is_none());
        lacking.for_each(|(stretch, _)| *stretch = 0.0);
        Ok((narrowed, self.place_rows(&columns, 0..table.rows(), View::Joint)))
    }

    fn read(&self, table: &Table, images: Option<&Path>) -> Result<Vec<Option<Cells>>> {
        let found =
            self.layout.features.iter().map(|feature| (table.column(&feature.name).ok(), feature.map));
        found
            .map(|(column, map)| column.map(|column| Cells::read(column, map, images, 1)).transpose())
            .collect()
    }

    fn place_rows(&self, columns: &[Option<Cells>], rows: std::ops::Range<usize>, view: View) -> Array2<f32> {
        let mut placed = Array2::from_elem((rows.len(), self.width(view)), f32::NAN);
        for (column, span) in self.spans(view).enumerate() {
            let Some(cells) = &columns[column] else { continue };
            let mut values = vec![0.0; span.len()];
            for row in rows.clone() {
                values.fill(0.0);
                cells.write(row, &mut values);
                for (at, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                    let units = self.scale.axes[column].place(at, value, 0.0).0;
                    placed[(row - rows.start, span.start + at)] = (units * self.stretches[column]) as f32;
                }
            }
        }
        placed
    }
}
