//! An island's centre and unit for each column, pooled from its members' sketches.

use graven_values::{Error, FeatureMap, Layout, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::block::Moments;
use crate::maps::{self, LARGEST};
use crate::sketch::{Sketch, pack, unpack};
use crate::{json, layout};

const SAMPLED_MEMBERS: usize = 400;
/// Beyond this many units from the centre, distance grows only as its logarithm.
const LINEAR: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// One for each feature, then the target's.
    pub(crate) axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Axis {
    pub centre: Vec<f64>,
    /// A typical row's distance from the centre. It is 0 for a number that has never varied.
    pub unit: f64,
}

/// Keeps heavy tails, and an owner's odd units, within the kernel's reach.
pub(crate) fn tame(units: f64) -> f64 {
    if units.abs() <= LINEAR { units } else { (LINEAR + (units.abs() - LINEAR).ln_1p()).copysign(units) }
}

/// The lower one, where the share falls between two.
pub(crate) fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let at = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

fn apart(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

impl Axis {
    /// One sketch's mean, and the mean distance of its rows from there.
    fn of_member(Moments { means, variances }: &Moments, sketch: &Sketch, width: usize) -> Self {
        let total: f64 = sketch.parts.iter().map(|&parts| f64::from(parts)).sum();
        let shares = || sketch.parts.iter().map(|&parts| f64::from(parts) / total);
        // Summing offsets keeps the mean of a constant exact.
        let offset =
            |at| shares().zip(means.chunks(width)).map(move |(share, it)| share * (it[at] - means[at]));
        let centre: Vec<f64> = (0..width).map(|at| means[at] + offset(at).sum::<f64>()).collect();
        let points = means.chunks(width).zip(variances.chunks(width));
        let distances =
            points.map(|(mean, variances)| apart(mean, &centre).hypot(variances.iter().sum::<f64>().sqrt()));
        let unit = distances.zip(shares()).map(|(distance, share)| distance * share).sum();
        Self { centre, unit }
    }

    /// Takes quantiles over the members, so that no single one sets the scale.
    fn pool(members: &[Self], map: FeatureMap) -> Self {
        let over = |share, of: &dyn Fn(&Self) -> f64| {
            quantile(members.iter().map(of).collect(), share).unwrap_or(0.0)
        };
        let centre: Vec<f64> = (0..maps::width(map)).map(|at| over(0.5, &|it| it.centre[at])).collect();
        let mut unit = over(0.5, &|it| it.unit).hypot(over(0.75, &|it| apart(&it.centre, &centre)));
        if unit == 0.0 {
            let others = members.iter().map(|it| it.unit.hypot(apart(&it.centre, &centre)));
            unit = quantile(others.filter(|&unit| unit > 0.0).collect(), 0.5).unwrap_or(0.0);
        }
        let least = match map {
            FeatureMap::Number | FeatureMap::Date => 0.0,
            FeatureMap::Category => 0.5,
            FeatureMap::HashedWords | FeatureMap::ImageGrid => 0.2,
        };
        Self { centre, unit: unit.max(least) }
    }

    /// A mean and its variance in units from the centre. A number that has never varied has no unit,
    /// so any other value is one unit away.
    pub fn place(&self, at: usize, mean: f64, variance: f64) -> (f64, f64) {
        let offset = mean - self.centre[at];
        if self.unit < LARGEST.powi(-1) {
            let differs = offset.abs() > self.centre[at].abs() * 1e-4;
            return (if differs { offset.signum() } else { 0.0 }, 0.0);
        }
        let (units, deviation) = (offset / self.unit, variance.sqrt() / self.unit);
        // In a tail, rows scatter outwards far more than inwards.
        let tamed = tame(units.abs() + deviation) - tame(units.abs());
        (tame(units), tamed * tamed)
    }

    fn drift(&self, newer: &Self) -> f64 {
        let (small, large) = (self.unit.min(newer.unit), self.unit.max(newer.unit));
        let moved = apart(&self.centre, &newer.centre);
        if small == 0.0 {
            return if large > 0.0 || moved > 0.0 { 1.0 } else { 0.0 };
        }
        // The centre matters less: it only decides where the tails begin.
        (large / small).ln().max(moved / large / LINEAR)
    }
}

impl Scale {
    pub fn fit(layout: &Layout, sketches: &[Sketch]) -> Self {
        let sample = || sketches.iter().step_by(sketches.len().div_ceil(SAMPLED_MEMBERS).max(1));
        let axes = layout::columns(layout).enumerate().map(|(at, feature)| {
            let width = maps::width(feature.map);
            let member =
                |sketch: &Sketch| Some(Axis::of_member(&sketch.blocks[at].moments()?, sketch, width));
            Axis::pool(&sample().filter_map(member).collect::<Vec<_>>(), feature.map)
        });
        Self { axes: axes.collect() }
    }

    pub fn encode(&self) -> Vec<u8> {
        pack(&self.axes)
    }

    pub fn decode(bytes: &[u8], layout: &Layout) -> Result<Self> {
        let scale = Self { axes: unpack(bytes, "scale")? };
        scale.check(layout).map(|()| scale)
    }

    pub(crate) fn check(&self, layout: &Layout) -> Result<()> {
        let in_range = |axis: &Axis| axis.centre.iter().chain([&axis.unit]).all(|value| value.abs() < 1e130);
        let widths = layout::columns(layout).map(|feature| maps::width(feature.map));
        if !widths.eq(self.axes.iter().map(|axis| axis.centre.len())) {
            return Err(Error::invalid("the scale is for other columns than the island's"));
        }
        if !self.axes.iter().all(|axis| axis.unit >= 0.0 && in_range(axis)) {
            return Err(Error::invalid("the scale holds NaN, a negative unit or a number out of range"));
        }
        Ok(())
    }

    /// How far the column that changed most has changed: 0 for not at all, and 0.25, which is worth a
    /// rescale, for a unit that grew by 28%.
    pub fn drift(&self, newer: &Self) -> f64 {
        self.axes.iter().zip(&newer.axes).map(|(old, new)| old.drift(new)).fold(0.0, f64::max)
    }

    pub fn to_json(&self, layout: &Layout) -> Value {
        let columns = layout::columns(layout).zip(&self.axes).map(|(feature, axis)| {
            let centre = if let [only] = axis.centre[..] { json!(only) } else { json!(axis.centre) };
            json!({ "name": feature.name, "map": feature.map, "centre": centre, "unit": axis.unit })
        });
        let mut features: Vec<Value> = columns.collect();
        let target = features.pop();
        json!({ "kernel": json::KERNEL, "features": features, "target": target })
    }
}
