//! Where a feature may be split without giving a row's value away.

use std::sync::Arc;

/// A value that fewer rows have is rare.
pub const COMMON: usize = 10;

#[derive(Clone)]
pub enum Axis {
    /// The only values that the feature can take, in order.
    Among(Arc<[f32]>),
    Numbers(Values),
}

/// Each row's value before and after the feature's origin moved, in order and without gaps.
#[derive(Clone)]
pub struct Values(Arc<[(f32, f32)]>);

impl Axis {
    pub fn among(mut values: Vec<f32>) -> Self {
        values.retain(|value| !value.is_nan());
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        Self::Among(values.into())
    }
}

impl Values {
    pub fn new(before: &[f32], after: &[f32]) -> Self {
        let mut pairs: Vec<_> = before.iter().zip(after).map(|(a, b)| (*a, *b)).collect();
        pairs.retain(|pair| !pair.0.is_nan());
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        Self(pairs.into())
    }

    /// Whether only a few rows have any value but the commonest.
    pub fn hardly_vary(&self) -> bool {
        let commonest = self.0.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap_or(0);
        self.0.len() - commonest < COMMON
    }

    /// How far the move of the origin moved the values.
    pub fn shift(&self) -> f32 {
        self.0.get(self.0.len() / 2).map_or(0.0, |(before, after)| after - before)
    }

    /// Both functions must keep the order of values.
    pub fn map(&self, before: impl Fn(f32) -> f32, after: impl Fn(f32) -> f32) -> Self {
        Self(self.0.iter().map(|pair| (before(pair.0), after(pair.1))).collect())
    }

    /// The threshold that takes this one's place. It parts the rows as this one did, but is no rare
    /// value. Where only a few rows lay on one side, it is infinite, and they join the others.
    pub fn cut(&self, threshold: f32) -> f32 {
        let rows = &self.0;
        let below = rows.partition_point(|row| row.0 < threshold);
        let above = rows.len() - below;
        if below.min(above) < COMMON {
            return if below < above { f32::NEG_INFINITY } else { f32::INFINITY };
        }
        let (last, next) = (rows[below - 1], rows[below]);
        let last_is_common = rows[below - COMMON].0 == last.0;
        let next_is_common = rows[below + COMMON - 1].0 == next.0;
        let cut = match next_is_common && (threshold == next.0 || last_is_common) {
            true => f64::from(threshold) - f64::from(next.0) + f64::from(next.1),
            // A number such as 0.1 is not quite its own `f32`, so the ends are kept at a distance.
            false => roundest(last.1.next_up().into(), next.1.next_down().into()),
        };
        (cut as f32).max(last.1.next_up()).min(next.1)
    }
}

/// An origin is the least value. Unless that is common, a round number among the values replaces it.
pub fn origin(values: &[f64], origin: f64) -> f64 {
    if origin == 0.0 || values.iter().filter(|value| **value == origin).count() >= COMMON {
        return origin;
    }
    let mut values: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
    if values.len() < 2 * COMMON {
        return 0.0;
    }
    values.sort_unstable_by(f64::total_cmp);
    roundest(values[COMMON - 1], values[values.len() - COMMON])
}

/// A number strictly between two others that has as few digits as can be; `high` if there is none.
fn roundest(low: f64, high: f64) -> f64 {
    let middle = low / 2.0 + high / 2.0;
    let rounded = (0..17).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
    [0.0].into_iter().chain(rounded).find(|number| low < *number && *number < high).unwrap_or(high)
}
