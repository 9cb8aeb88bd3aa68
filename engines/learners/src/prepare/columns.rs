//! Any chain of fitted steps, as one formula for each feature that comes out.

use serde::{Deserialize, Serialize};

use crate::features::axis::Axis;
use crate::frame::Frame;

/// Where `robust` scaling levels off.
const SQUASHED: f32 = 3.0;
/// No scaled value goes further, so that a learner's sums stay finite.
const FARTHEST: f32 = 1e6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Columns(pub(super) Vec<Formula>);

/// The source's value is filled in, clipped and scaled, in that order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Formula {
    pub feature: usize,
    pub source: Source,
    pub fill: Option<f32>,
    pub bounds: Option<[f32; 2]>,
    pub scale: Option<Scale>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Source {
    Value,
    IsGap,
    Is(f32),
    Nothing,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Scale {
    pub center: f32,
    pub spread: f32,
    pub squashes: bool,
}

impl Formula {
    pub fn new(feature: usize, source: Source) -> Self {
        Self { feature, source, fill: None, bounds: None, scale: None }
    }

    pub fn of(&self, value: f32) -> f32 {
        let mut value = match self.source {
            Source::Value if value.is_nan() => self.fill.unwrap_or(value),
            Source::Value => value,
            Source::IsGap => return f32::from(value.is_nan()),
            Source::Is(code) => return f32::from(value == code),
            Source::Nothing => return 0.0,
        };
        if let Some([low, high]) = self.bounds.filter(|_| !value.is_nan()) {
            value = value.max(low).min(high);
        }
        let Some(Scale { center, spread, squashes }) = self.scale else { return value };
        let value = ((value - center) / spread).clamp(-FARTHEST, FARTHEST);
        if squashes { value / (1.0 + (value / SQUASHED).powi(2)).sqrt() } else { value }
    }

    /// A mean or a spread gives away a value only where few rows have any but the usual one.
    fn hide_rare(&mut self, axis: &Axis) -> Axis {
        let before = *self;
        let is_rare = match (self.source, axis) {
            (Source::Is(code), Axis::Among(codes)) => !codes.contains(&code),
            (Source::Value, Axis::Among(values)) => values.len() < 2,
            (Source::Value, Axis::Numbers(values)) => values.hardly_vary(),
            _ => false,
        };
        if is_rare {
            *self = Self::new(self.feature, Source::Nothing);
        }
        match (self.source, axis) {
            (Source::Value, Axis::Among(values)) => Axis::among(values.iter().map(|v| self.of(*v)).collect()),
            (Source::Value, Axis::Numbers(values)) => {
                let shift = values.shift();
                let centers = self.scale.iter_mut().map(|scale| &mut scale.center);
                let places = self.fill.iter_mut().chain(self.bounds.iter_mut().flatten()).chain(centers);
                places.for_each(|place| *place += shift);
                Axis::Numbers(values.map(|value| before.of(value), |value| self.of(value)))
            }
            (Source::Nothing, _) => Axis::among(vec![0.0]),
            _ => Axis::among(vec![0.0, 1.0]),
        }
    }

    fn phrases(&self) -> impl Iterator<Item = &'static str> {
        let phrases = [
            (matches!(self.source, Source::Is(_)), "one-hot encoded"),
            (self.fill.is_some(), "gaps filled with the mean"),
            (self.source == Source::IsGap, "gaps marked"),
            (self.bounds.is_some(), "outliers clipped"),
            (self.scale.is_some(), "scaled"),
        ];
        phrases.into_iter().filter(|(holds, _)| *holds).map(|(_, phrase)| phrase)
    }
}

impl Columns {
    pub fn apply(&self, features: &Frame) -> Frame {
        let mut values = Vec::with_capacity(features.len() * self.0.len());
        for row in features.rows() {
            values.extend(self.0.iter().map(|formula| formula.of(row[formula.feature])));
        }
        Frame { width: self.0.len(), values }
    }

    /// The width of the output, if the input has every feature that is read.
    pub fn width(&self, input: usize) -> Option<usize> {
        self.0.iter().all(|formula| formula.feature < input).then_some(self.0.len())
    }

    /// Blanks what only a few rows have, and gives the axes of the output.
    pub fn hide_rare(&mut self, input: &[Axis]) -> Vec<Axis> {
        self.0.iter_mut().map(|formula| formula.hide_rare(&input[formula.feature])).collect()
    }

    /// Each thing done, with the feature that it is done to.
    pub fn treatments(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.0.iter().flat_map(|formula| formula.phrases().map(|phrase| (formula.feature, phrase)))
    }
}
