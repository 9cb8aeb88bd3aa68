//! What a sketch holds of one column: something for each point.

use graven_values::FeatureMap;
use serde::{Deserialize, Serialize};

use crate::maps::{self, LARGEST, LEVEL_WIDTH};

/// The shares of a point's levels are counted in this many parts.
pub const PARTS: u8 = 32;
pub const MAX_LEVELS: usize = 255;
pub const MAX_LEVEL_BYTES: usize = 200;
pub const LEVELS_PER_POINT: usize = 6;
/// The largest number of steps in a mean or an origin.
pub const MAX_STEPS: i64 = 1 << 44;
const MAX_SPREAD: u8 = 140;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    /// The table lacked the column.
    Absent,
    /// Too few rows have a value to tell of any.
    Withheld,
    Numbers(Numbers),
    Levels(Levels),
}

/// For each point and each number of the map, the mean and the standard deviation of its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Numbers {
    pub step: f64,
    /// In steps. It only makes the offsets short.
    origin: i64,
    offsets: Vec<i64>,
    /// 0 for none, and else the step times 2 to the power of (this - 1) / 3.
    spreads: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    pub names: Vec<String>,
    /// For each point, its commonest levels and their parts. The remaining parts have no name.
    pub mixes: Vec<Vec<(u8, u8)>>,
}

/// Point by point, in the map's numbers.
pub struct Moments {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Numbers {
    pub fn round(step: f64, means: &[f64], deviations: &[f64]) -> Self {
        let most = (MAX_STEPS / 2) as f64;
        let steps: Vec<i64> =
            means.iter().map(|mean| (mean / step).round().clamp(-most, most) as i64).collect();
        let origin = steps.first().copied().unwrap_or(0);
        let code = |deviation: &f64| (((deviation / step).log2() * 3.0 + 1.0).round() as u8).min(MAX_SPREAD);
        let offsets = steps.iter().map(|steps| steps - origin).collect();
        Self { step, origin, offsets, spreads: deviations.iter().map(code).collect() }
    }

    pub fn means(&self) -> impl Iterator<Item = f64> {
        self.offsets.iter().map(|offset| (self.origin + offset) as f64 * self.step)
    }

    pub fn deviations(&self) -> impl Iterator<Item = f64> {
        const THIRDS: [f64; 3] = [1.0, 1.259_921_049_894_873, 1.587_401_051_968_199];
        let size = |code: u8| self.step * (1u64 << (code / 3)) as f64 * THIRDS[usize::from(code % 3)];
        self.spreads.iter().map(move |code| code.checked_sub(1).map_or(0.0, size))
    }

    /// Moves one mean by whole steps.
    pub fn shift(&mut self, at: usize, steps: i64) {
        let mut means: Vec<f64> = self.means().collect();
        means[at] += steps as f64 * self.step;
        *self = Self::round(self.step, &means, &self.deviations().collect::<Vec<_>>());
    }

    fn is_sound(&self, count: usize) -> bool {
        (LARGEST.recip()..=LARGEST).contains(&self.step)
            && [self.offsets.len(), self.spreads.len()] == [count; 2]
            && self.offsets.iter().chain([&self.origin]).all(|steps| (-MAX_STEPS..=MAX_STEPS).contains(steps))
            && self.spreads.iter().all(|&code| code <= MAX_SPREAD)
    }
}

impl Levels {
    /// Names only the levels that some point has, and puts each point's commonest first.
    pub fn of(mixes: Vec<Vec<(&str, u8)>>) -> Self {
        let mut names: Vec<&str> = mixes.iter().flatten().map(|&(name, _)| name).collect();
        names.sort_unstable();
        names.dedup();
        let coded = mixes.iter().map(|mix| {
            let code = |name| names.partition_point(|other| *other < name) as u8;
            let mut mix: Vec<_> = mix.iter().map(|&(name, parts)| (code(name), parts)).collect();
            mix.sort_by_key(|&(level, parts)| (std::cmp::Reverse(parts), level));
            mix
        });
        Self { mixes: coded.collect(), names: names.into_iter().map(str::to_owned).collect() }
    }

    fn moments(&self) -> Moments {
        let hashes: Vec<u64> = self.names.iter().map(|name| maps::level_hash(name)).collect();
        let mut means = vec![0.0; self.mixes.len() * LEVEL_WIDTH];
        for (mix, mean) in self.mixes.iter().zip(means.chunks_mut(LEVEL_WIDTH)) {
            for &(level, parts) in mix {
                maps::add_direction(hashes[usize::from(level)], f64::from(parts) / f64::from(PARTS), mean);
            }
        }
        // Every level's numbers have the same size, so the mean fixes the variance.
        let variances = means.iter().map(|mean| (1.0 / LEVEL_WIDTH as f64 - mean * mean).max(0.0)).collect();
        Moments { means, variances }
    }

    fn is_sound(&self, points: usize) -> bool {
        let is_mix = |mix: &Vec<(u8, u8)>| {
            mix.len() <= LEVELS_PER_POINT
                && mix.iter().all(|&(level, parts)| usize::from(level) < self.names.len() && parts > 0)
                && mix.iter().map(|&(_, parts)| u32::from(parts)).sum::<u32>() <= u32::from(PARTS)
        };
        self.names.len() <= MAX_LEVELS
            && self.names.iter().all(|name| name.len() <= MAX_LEVEL_BYTES)
            && self.mixes.len() == points
            && self.mixes.iter().all(is_mix)
    }
}

impl Block {
    pub fn moments(&self) -> Option<Moments> {
        match self {
            Self::Absent | Self::Withheld => None,
            Self::Numbers(numbers) => Some(Moments {
                means: numbers.means().collect(),
                variances: numbers.deviations().map(|deviation| deviation * deviation).collect(),
            }),
            Self::Levels(levels) => Some(levels.moments()),
        }
    }

    pub fn is_known(&self) -> bool {
        matches!(self, Self::Numbers(_) | Self::Levels(_))
    }

    pub fn is_sound(&self, map: FeatureMap, points: usize) -> bool {
        match self {
            Self::Absent | Self::Withheld => true,
            Self::Numbers(numbers) => {
                map != FeatureMap::Category && numbers.is_sound(points * maps::width(map))
            }
            Self::Levels(levels) => map == FeatureMap::Category && levels.is_sound(points),
        }
    }
}

/// A product of a step without the noise in its last digits, for showing.
pub fn tidy(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}
