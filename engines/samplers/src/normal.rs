//! A normal distribution along one numeric axis, whose draws are clipped and rounded to the axis.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::axis::Axis;
use crate::sampler::Rng;

/// On a discrete axis the deviation is at least this part of a step, so that the neighbouring values
/// keep a margin of probability (Marty et al., "LB+IC-CMA-ES", 2024).
const MARGIN: f64 = 0.25;
/// On a continuous axis the mean may be this many deviations beyond a bound, to settle on the bound.
const OVERHANG: f64 = 1.0;
const DRAWS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Normal {
    pub mean: f64,
    pub deviation: f64,
}

impl Normal {
    /// Over the whole axis.
    pub const WIDE: Self = Self { mean: 0.5, deviation: 0.25 };

    pub fn draw(self, rng: &mut Rng) -> f64 {
        self.mean + self.deviation * rng.sample::<f64, _>(StandardNormal)
    }

    /// A draw that would have led to a trial's coordinate, which is NaN if the axis did not apply. The
    /// history has only rounded and clipped values, and learning from those would narrow the search
    /// for no reason.
    pub fn behind(self, axis: &Axis, coordinate: f64, rng: &mut Rng) -> f64 {
        if axis.levels().is_none() && coordinate > 0.0 && coordinate < 1.0 {
            return coordinate;
        }
        let mut draws = (0..DRAWS).map(|_| self.draw(rng));
        draws.find(|drawn| coordinate.is_nan() || axis.snap(*drawn) == coordinate).unwrap_or(coordinate)
    }

    /// The nearest one from which more than one value of the axis can still be drawn.
    pub fn confined(self, axis: &Axis) -> Self {
        let beyond = if axis.levels().is_none() { OVERHANG * self.deviation } else { 0.0 };
        let mean = self.mean.clamp(axis.snap(0.0) - beyond, axis.snap(1.0) + beyond);
        Self { mean, deviation: self.deviation.max(MARGIN * axis.spacing(mean)) }
    }
}
