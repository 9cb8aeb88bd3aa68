//! The linear part of a correction: ridge regression (Hoerl and Kennard, 1970) from given margins.

use serde::{Deserialize, Serialize};

use super::Fold;
use super::folds::sample;
use super::minimise::minimise;
use super::residual::Lesson;
use crate::frame::{Frame, gather};
use crate::loss::Loss;
use crate::metric::spread;

/// The pulls towards zero that are tried on the table's columns, in typical rows.
const PULLS: [f64; 8] = [1e9, 1_000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 0.5];
/// The pull on the intercepts, the temperature and the members' outputs.
const LIGHT_PULL: f64 = 1.0;
const MAX_LEVELS: usize = 32;
const MAX_ROWS: usize = 4_000;
/// A column's value counts as no further from its mean than this many deviations.
const REACH: f32 = 4.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Term {
    feature: usize,
    /// If set, the term is whether the feature has this code.
    level: Option<f32>,
    center: f32,
    scale: f32,
    /// A member's output, and no column of the table.
    trusted: bool,
}

impl Term {
    fn of(&self, row: &[f32]) -> f32 {
        let value = row[self.feature];
        let value = self.level.map_or(value, |level| f32::from(value == level));
        let reach = if self.trusted { f32::MAX } else { REACH };
        if value.is_nan() { 0.0 } else { ((value - self.center) / self.scale).clamp(-reach, reach) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ridge {
    terms: Vec<Term>,
    /// For each margin, a weight per term and an intercept. Last, how much the start is sharpened.
    weights: Vec<f64>,
}

impl Ridge {
    /// One for each fold, with the pull that does best on their validation rows together.
    pub fn fit(lesson: &Lesson, folds: &[Fold]) -> Vec<Self> {
        let terms = terms(lesson);
        let part = |rows: &[u32]| Part::new(lesson, &terms, &sample(rows, MAX_ROWS, lesson.seed));
        let parts: Vec<_> = folds.iter().map(|fold| (part(&fold.training), part(&fold.validation))).collect();
        let mut weights = vec![vec![0.0; (terms.len() + 1) * lesson.start.width + 1]; folds.len()];
        let mut best = (f64::INFINITY, weights.clone(), 0);
        for (at, pull) in PULLS.into_iter().enumerate() {
            let fitted = parts.iter().zip(weights).map(|((part, _), from)| part.fit(&terms, pull, from));
            weights = fitted.collect();
            let loss = parts.iter().zip(&weights).map(|((_, part), weights)| part.cost(weights).0).sum();
            if loss < best.0 {
                best = (loss, weights.clone(), at);
            } else if at >= best.2 + 2 {
                break;
            }
        }
        best.1.into_iter().map(|weights| Self { terms: terms.clone(), weights }).collect()
    }

    /// The one whose margins are the mean of theirs.
    pub fn mean(all: &[Self]) -> Self {
        let mean = |at: usize| all.iter().map(|ridge| ridge.weights[at]).sum::<f64>() / all.len() as f64;
        Self { terms: all[0].terms.clone(), weights: (0..all[0].weights.len()).map(mean).collect() }
    }

    pub fn maps(&self, features: usize, margins: usize) -> bool {
        self.terms.iter().all(|term| term.feature < features && term.scale > 0.0)
            && self.weights.len() == (self.terms.len() + 1) * margins + 1
            && self.weights.iter().all(|weight| weight.is_finite())
    }

    pub fn apply(&self, features: &Frame, start: &Frame) -> Frame {
        margins(&design(&self.terms, features), start, &self.weights)
    }
}

fn terms(lesson: &Lesson) -> Vec<Term> {
    let mut terms = Vec::new();
    for feature in 0..lesson.features.width {
        let values = lesson.features.rows().map(|row| f64::from(row[feature]));
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        let (center, scale) = spread(&values);
        let trusted = feature >= lesson.first_output;
        let term = Term { feature, level: None, center: center as f32, scale: scale as f32, trusted };
        if lesson.sets.contains(&feature) {
            let levels = (0..MAX_LEVELS).map(|level| {
                let count = values.iter().filter(|value| **value == level as f64).count();
                let center = count as f32 / values.len() as f32;
                Term { level: Some(level as f32), center, scale: 0.5, ..term }
            });
            terms.extend(levels.filter(|term| term.center > 0.0));
        } else if term.scale > 1e-6 * term.center.abs() && (!trusted || lesson.weighs_outputs) {
            terms.push(term);
        }
    }
    terms
}

fn design(terms: &[Term], features: &Frame) -> Frame {
    let rows = features.rows().flat_map(|row| terms.iter().map(|term| term.of(row)).chain([1.0]));
    Frame { width: terms.len() + 1, values: rows.collect() }
}

fn margins(design: &Frame, start: &Frame, weights: &[f64]) -> Frame {
    let weights: Vec<f32> = weights.iter().map(|weight| *weight as f32).collect();
    let sharpness = 1.0 + weights[weights.len() - 1];
    let mut margins = start.clone();
    for (row, margins) in design.rows().zip(margins.values.chunks_exact_mut(start.width)) {
        for (margin, weights) in margins.iter_mut().zip(weights.chunks_exact(design.width)) {
            *margin = sharpness * *margin + row.iter().zip(weights).map(|(x, w)| x * w).sum::<f32>();
        }
    }
    margins
}

struct Part {
    design: Frame,
    start: Frame,
    labels: Vec<f32>,
    loss: Loss,
}

impl Part {
    fn new(lesson: &Lesson, terms: &[Term], rows: &[u32]) -> Self {
        let (design, start) = (design(terms, &lesson.features.take(rows)), lesson.start.take(rows));
        Self { design, start, labels: gather(&lesson.labels, rows), loss: lesson.loss }
    }

    fn fit(&self, terms: &[Term], pull: f64, from: Vec<f64>) -> Vec<f64> {
        // A row's second derivative; of classes, where a model is fairly sure.
        let (row, steady) = if self.loss.classifies() { (0.1, 30.0) } else { (2.0, 1.0) };
        let per_term = terms.iter().map(|term| if term.trusted { LIGHT_PULL * steady } else { pull });
        let mut pulls = per_term.chain([LIGHT_PULL * steady]).collect::<Vec<_>>().repeat(self.start.width);
        pulls.push(LIGHT_PULL * steady);
        let curvatures: Vec<f64> = pulls.iter().map(|pull| row * (pull + self.labels.len() as f64)).collect();
        minimise(from, &curvatures, |weights| {
            let (mut cost, mut gradient) = self.cost(weights);
            for ((slope, weight), pull) in gradient.iter_mut().zip(weights).zip(&pulls) {
                cost += row * pull * weight * weight / 2.0;
                *slope += row * pull * weight;
            }
            (cost, gradient)
        })
    }

    /// The total loss, and its gradient.
    fn cost(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let mut margins = margins(&self.design, &self.start, weights);
        let cost = self.loss.of_rows(&margins, &self.labels).sum();
        let (mut gradient, mut sharpening) = (vec![0.0_f32; weights.len() - 1], 0.0);
        let rows = self.design.rows().zip(self.start.rows()).zip(&self.labels);
        for (((row, start), label), slopes) in rows.zip(margins.values.chunks_exact_mut(self.start.width)) {
            differentiate(self.loss, slopes, *label);
            for ((sums, slope), start) in gradient.chunks_exact_mut(row.len()).zip(slopes).zip(start) {
                sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += *slope * x);
                sharpening += *slope * start;
            }
        }
        (cost, gradient.into_iter().chain([sharpening]).map(f64::from).collect())
    }
}

/// Turns a row's margins into the slopes of its loss.
fn differentiate(loss: Loss, margins: &mut [f32], label: f32) {
    match loss {
        Loss::Squared => margins[0] = 2.0 * (margins[0] - label),
        Loss::Absolute => margins[0] = (margins[0] - label).signum(),
        Loss::Logistic => margins[0] = 1.0 / (1.0 + (-margins[0]).exp()) - label,
        Loss::Softmax { .. } => {
            let log_total = loss.of_row(margins, 0.0) as f32 + margins[0];
            margins.iter_mut().for_each(|margin| *margin = (*margin - log_total).exp());
            margins[label as usize] -= 1.0;
        }
    }
}
