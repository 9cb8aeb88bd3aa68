//! Target encoding: each level's mean label, shrunk towards the mean of all rows (Micci-Barreca,
//! 2001, "A preprocessing scheme for high-cardinality categorical attributes").

use serde::{Deserialize, Serialize};

use super::Category;
use super::axis::Axis;
use crate::frame::Frame;
use crate::loss::Loss;

/// The rows' worth of weight that the overall mean has in each level.
const PRIOR_ROWS: f64 = 5.0;
/// A training row's mean comes from the other parts, or it would give the row's own label away.
const PARTS: usize = 5;
/// In a level of this many rows, one label hardly moves the mean.
const MANY_ROWS: f64 = 200.0;
/// Only the commonest classes get a feature.
const MAX_CLASSES: usize = 6;

/// Appends a feature for each lookup.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Means(Vec<Lookup>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lookup {
    feature: usize,
    by_code: Vec<f32>,
}

impl Means {
    /// Also gives the training rows with their means appended.
    pub fn fit(features: &Frame, labels: &[f32], categories: &[Category], loss: Loss) -> (Self, Frame) {
        let signals = signals(labels, loss);
        let (mut lookups, mut appended) = (Vec::new(), Vec::new());
        for category in categories {
            let codes: Vec<usize> = features.rows().map(|row| row[category.feature] as usize).collect();
            for signal in &signals {
                let (by_code, by_row) = cross_fit(&codes, category.codes, signal);
                lookups.push(Lookup { feature: category.feature, by_code });
                appended.push(by_row);
            }
        }
        let widened = widen(features, lookups.len(), |at, _, lookup| appended[lookup][at]);
        (Self(lookups), widened)
    }

    pub fn per_category(loss: Loss) -> usize {
        loss.outputs().min(MAX_CLASSES)
    }

    /// The feature that each appended one is looked up by.
    pub fn features(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|lookup| lookup.feature)
    }

    pub fn apply(&self, features: &Frame) -> Frame {
        widen(features, self.0.len(), |_, row, lookup| {
            let Lookup { feature, by_code } = &self.0[lookup];
            *by_code.get(row[*feature] as usize).unwrap_or(&f32::NAN)
        })
    }

    /// The width of the output, if the input has every feature that is looked up.
    pub fn width(&self, input: usize) -> Option<usize> {
        self.0.iter().all(|lookup| lookup.feature < input).then_some(input + self.0.len())
    }

    /// Forgets the means of the codes that no longer occur, and gives the axes of the output.
    pub fn hide_rare(&mut self, input: &[Axis]) -> Vec<Axis> {
        let appended = self.0.iter_mut().map(|Lookup { feature, by_code }| {
            let Axis::Among(codes) = &input[*feature] else { return Axis::among(by_code.clone()) };
            let mut kept = vec![f32::NAN; by_code.len()];
            for code in codes.iter().map(|code| *code as usize).filter(|code| *code < by_code.len()) {
                kept[code] = by_code[code];
            }
            *by_code = kept.clone();
            Axis::among(kept)
        });
        input.iter().cloned().chain(appended).collect()
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|lookup| size_of_val(lookup.by_code.as_slice())).sum()
    }
}

fn widen(features: &Frame, extra: usize, value: impl Fn(usize, &[f32], usize) -> f32) -> Frame {
    let width = features.width + extra;
    let mut values = Vec::with_capacity(features.len() * width);
    for (at, row) in features.rows().enumerate() {
        values.extend_from_slice(row);
        values.extend((0..extra).map(|lookup| value(at, row, lookup)));
    }
    Frame { width, values }
}

/// What to take means of: the label, or whether it is each class.
pub fn signals(labels: &[f32], loss: Loss) -> Vec<Vec<f32>> {
    let Loss::Softmax { classes } = loss else { return vec![labels.to_vec()] };
    let shares = loss.constant(labels);
    let mut classes: Vec<usize> = (0..classes).collect();
    classes.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
    let indicator = |class: &usize| labels.iter().map(|label| f32::from(*label as usize == *class)).collect();
    classes.iter().take(MAX_CLASSES).map(indicator).collect()
}

#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    rows: f64,
}

/// The mean of each code, and the mean that each training row is shown.
fn cross_fit(codes: &[usize], count: usize, signal: &[f32]) -> (Vec<f32>, Vec<f32>) {
    let mut wholes = vec![Sum::default(); count];
    let mut parts = vec![[Sum::default(); PARTS]; count];
    for (at, (&code, &value)) in codes.iter().zip(signal).enumerate() {
        for sum in [&mut wholes[code], &mut parts[code][at % PARTS]] {
            sum.total += f64::from(value);
            sum.rows += 1.0;
        }
    }
    let prior = wholes.iter().map(|sum| sum.total).sum::<f64>() / codes.len() as f64;
    let mean = |all: Sum, less: Sum| {
        ((all.total - less.total + PRIOR_ROWS * prior) / (all.rows - less.rows + PRIOR_ROWS)) as f32
    };
    let shown = |(at, &code): (usize, &usize)| {
        let few = wholes[code].rows < MANY_ROWS;
        mean(wholes[code], if few { parts[code][at % PARTS] } else { Sum::default() })
    };
    (
        wholes.iter().map(|sum| mean(*sum, Sum::default())).collect(),
        codes.iter().enumerate().map(shown).collect(),
    )
}
