//! Which members are worth testing, judged from their sketches on the machine that has the user's rows.
//!
//! Rows show more than a sketch of them does, so this can use a sharper kernel than the island's, and
//! can ask how well a member's points predict the labels (Nadaraya and Watson, 1964).

use graven_table::Table;
use graven_values::Result;
use ndarray::{Array2, Axis, s};

use super::spaced;
use crate::kernel::gram;
use crate::{Geometry, Sketch, View};

const MOST_ROWS: usize = 256;
/// Distances count this many times more than in the island's kernel.
const SHARPNESS: f32 = 2.0;
/// The weights of the logarithms of the points' error and of the member's rows, beside that of the MMD².
const ERROR_WEIGHT: f64 = 0.5;
const ROWS_WEIGHT: f64 = 0.3;
const FLOOR: f64 = 1e-4;

pub struct Guide {
    geometry: Geometry,
    /// The features, then the target.
    rows: Array2<f32>,
    norm: f32,
}

impl Guide {
    /// Every row has a label in the column `target`.
    pub fn new(geometry: &Geometry, labelled: &Table, target: &str) -> Result<Self> {
        let some: Vec<_> = spaced(labelled.rows(), MOST_ROWS).map(|row| row as u32).collect();
        let (geometry, placed) = geometry.place_labelled(&labelled.take(&some), target)?;
        let rows = placed.mapv(|value| if value.is_nan() { 0.0 } else { value * SHARPNESS });
        Ok(Self { geometry, norm: gram(rows.view(), rows.view()).mean().unwrap_or(0.0), rows })
    }

    /// Smaller for a member that is likelier to do well.
    pub fn cost(&self, member: &Sketch) -> f64 {
        let (blobs, inputs) = (self.geometry.blobs(member, View::Joint), self.geometry.width(View::Inputs));
        let points = &blobs.means * SHARPNESS;
        // A group's kernel mean is about its centre's, faded by its variance.
        let fading =
            blobs.variances.sum_axis(Axis(1)).mapv(|variance| (-variance * SHARPNESS * SHARPNESS).exp());
        let weights = &blobs.shares * &fading;
        let between = gram(self.rows.view(), points.view()).dot(&weights).mean().unwrap_or(0.0);
        let within = gram(points.view(), points.view()).dot(&weights).dot(&weights);
        let distance = f64::from(self.norm + within - 2.0 * between).max(0.0);

        let near = gram(self.rows.slice(s![.., ..inputs]), points.slice(s![.., ..inputs])) * &blobs.shares;
        let predicted =
            near.dot(&points.slice(s![.., inputs..])) / near.sum_axis(Axis(1)).insert_axis(Axis(1));
        let error =
            (predicted - self.rows.slice(s![.., inputs..])).pow2().sum_axis(Axis(1)).mean().unwrap_or(0.0);
        (distance + FLOOR).ln() + ERROR_WEIGHT * (f64::from(error) + FLOOR).ln()
            - ROWS_WEIGHT * (member.rows() as f64).ln()
    }
}
