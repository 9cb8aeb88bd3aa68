//! A mixture of kernels over a space, laid out by axis so that densities are loops over `f32` slices.

use std::f64::consts::TAU;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_distr::StandardNormal;

use crate::encoding::{Encoding, Point};
use crate::sampler::Rng;

/// A kernel this far below the strongest, in logs, is not worth an `exp`.
const NEGLIGIBLE: f32 = -12.0;
const PRIOR_WEIGHT: f64 = 1.0;
/// The mean number of axes along which a draw leaves its kernel, as a way out of a local optimum.
const JUMPS: f64 = 0.3;

pub(super) struct Kernel<'a> {
    pub point: &'a Point,
    pub weight: f64,
}

/// A kernel is uniform along an axis that does not apply to its point. The last kernel is the prior,
/// which is uniform along them all.
pub(super) struct Parzen<'a> {
    encoding: &'a Encoding,
    kernels: &'a [Kernel<'a>],
    widths: &'a [f64],
    chooser: WeightedIndex<f64>,
    log_weights: Vec<f32>,
    columns: Vec<Column>,
    /// Scratch space: each kernel's share of one density.
    terms: Vec<f32>,
}

/// Every kernel along one axis. Densities are logs, relative to the uniform one.
struct Column {
    /// NaN for a kernel that is uniform.
    centres: Vec<f32>,
    peak: f32,
    /// What is lost for a squared distance of 1, or for another choice.
    fall: f32,
}

impl<'a> Parzen<'a> {
    pub fn new(encoding: &'a Encoding, kernels: &'a [Kernel], widths: &'a [f64]) -> Self {
        let weights = || kernels.iter().map(|kernel| kernel.weight).chain([PRIOR_WEIGHT]);
        let columns = encoding.axes().iter().zip(widths).enumerate().map(|(index, (axis, &width))| {
            let (peak, fall) = match axis.choices() {
                Some(choices) => {
                    let peak = (width + (1.0 - width) * choices as f64).ln();
                    (peak, peak - width.ln())
                }
                None => (-(width * TAU.sqrt()).ln(), 0.5 / (width * width)),
            };
            let centres = kernels.iter().map(|kernel| kernel.point.coordinates()[index] as f32);
            Column { centres: centres.chain([f32::NAN]).collect(), peak: peak as f32, fall: fall as f32 }
        });
        Self {
            encoding,
            kernels,
            widths,
            chooser: WeightedIndex::new(weights()).expect("weights are positive"),
            log_weights: weights().map(|weight| (weight as f32).ln()).collect(),
            columns: columns.collect(),
            terms: Vec::new(),
        }
    }

    pub fn draw(&self, rng: &mut Rng) -> Point {
        let kernel = self.kernels.get(rng.sample(&self.chooser));
        self.encoding.point(|index, axis| {
            let (centre, width) =
                (kernel.map_or(f64::NAN, |kernel| kernel.point.coordinates()[index]), self.widths[index]);
            match axis.choices() {
                _ if centre.is_nan() || rng.random_bool(JUMPS / self.widths.len() as f64) => axis.draw(rng),
                Some(_) if rng.random_bool(width) => axis.draw(rng),
                Some(_) => centre,
                None => loop {
                    let drawn = centre + width * rng.sample::<f64, _>(StandardNormal);
                    if (0.0..=1.0).contains(&drawn) {
                        break drawn;
                    }
                },
            }
        })
    }

    /// Up to a constant.
    pub fn log_density(&mut self, point: &Point) -> f32 {
        self.terms.clone_from(&self.log_weights);
        let active = self.columns.iter().zip(point.coordinates()).filter(|(_, at)| !at.is_nan());
        for (&Column { ref centres, peak, fall, .. }, &at) in active {
            for (term, centre) in self.terms.iter_mut().zip(centres) {
                let distance = at as f32 - centre;
                let squared = distance * distance;
                // All other choices are equally far. On a numeric axis, nothing is further than 1.
                let density = peak - fall * if squared > 1.0 { 1.0 } else { squared };
                *term += if density.is_nan() { 0.0 } else { density };
            }
        }
        let strongest = self.terms.iter().fold(f32::MIN, |most, &term| if term > most { term } else { most });
        let relative = self.terms.iter().map(|term| term - strongest).filter(|term| *term > NEGLIGIBLE);
        strongest + relative.map(f32::exp).sum::<f32>().ln()
    }
}
