//! Fits each step of preprocessing on what the steps before it have left.

use super::FEW_CODES;
use super::columns::{Columns, Formula, Scale, Source};
use crate::features::{Category, signals};
use crate::frame::Frame;
use crate::loss::Loss;
use crate::metric::spread;

/// All categories together get about this many features at most.
const MAX_INDICATORS: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    OneHot { levels: usize },
    Impute,
    Clip { deviations: f64 },
    Select { share: f64 },
    Scale(Scaling),
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Scaling {
    /// By the standard deviation.
    Standard,
    /// By the middle four fifths, with far values drawn in smoothly (Holzmüller et al., 2024,
    /// "Better by default").
    Robust,
    /// By the whole range.
    Range,
}

pub struct Draft {
    /// The training rows, a feature at a time.
    features: Vec<Vec<f32>>,
    formulas: Vec<Formula>,
    /// Those that are still codes.
    categories: Vec<Category>,
}

pub fn most_levels(wanted: usize, categories: usize) -> usize {
    wanted.min(MAX_INDICATORS / categories.max(1)).max(2)
}

impl Draft {
    pub fn new(frame: &Frame, categories: &[Category]) -> Self {
        let numbers = (0..frame.width).filter(|at| categories.iter().all(|one| one.feature != *at));
        Self {
            features: frame.columns(),
            formulas: numbers.map(|feature| Formula::new(feature, Source::Value)).collect(),
            categories: categories.to_vec(),
        }
    }

    pub fn apply(&mut self, step: Step, labels: &[f32], loss: Loss) {
        match step {
            Step::OneHot { levels } => self.one_hot(levels),
            Step::Impute => self.impute(),
            Step::Clip { deviations } => self.each_number(|formula, values| {
                let (mean, deviation) = spread(&values);
                formula.bounds = Some([-1.0, 1.0].map(|side| (mean + side * deviations * deviation) as f32));
            }),
            Step::Select { share } if share < 1.0 => self.select(share, &signals(labels, loss)),
            Step::Select { .. } => {}
            Step::Scale(scaling) => {
                self.each_number(|formula, values| formula.scale = scale(values, scaling))
            }
        }
    }

    /// A category that is still a code has its means, unless it has too few levels to need them.
    pub fn finish(mut self, takes_codes: bool) -> Columns {
        if takes_codes {
            self.formulas.extend(self.categories.iter().map(|one| Formula::new(one.feature, Source::Value)));
        } else {
            self.categories.retain(|category| category.codes <= FEW_CODES);
            self.one_hot(FEW_CODES);
        }
        if self.formulas.is_empty() {
            self.formulas.push(Formula::new(0, Source::Nothing));
        }
        Columns(self.formulas)
    }

    fn one_hot(&mut self, levels: usize) {
        let most = most_levels(levels, self.categories.len());
        for Category { feature, codes } in self.categories.drain(..) {
            let mut counts = vec![0; codes];
            self.features[feature].iter().for_each(|code| counts[*code as usize] += 1);
            let mut common: Vec<usize> = (0..codes).filter(|code| counts[*code] > 1).collect();
            common.sort_by_key(|code| std::cmp::Reverse(counts[*code]));
            let indicator = |code: &usize| Formula::new(feature, Source::Is(*code as f32));
            self.formulas.extend(common.iter().take(most).map(indicator));
        }
    }

    fn impute(&mut self) {
        let mut marks = Vec::new();
        for formula in self.formulas.iter_mut().filter(|formula| formula.source == Source::Value) {
            let all = &self.features[formula.feature];
            let values = unscaled(formula, all);
            formula.fill = Some(if values.is_empty() { 0.0 } else { spread(&values).0 as f32 });
            marks.extend((values.len() < all.len()).then(|| Formula::new(formula.feature, Source::IsGap)));
        }
        self.formulas.extend(marks);
    }

    /// Yes-or-no features stay as they are: scaling would make a rare one weigh as much as a common one.
    fn each_number(&mut self, fit: impl Fn(&mut Formula, Vec<f64>)) {
        for formula in self.formulas.iter_mut().filter(|formula| formula.source == Source::Value) {
            let all = &self.features[formula.feature];
            if all.iter().any(|value| !(*value == 0.0 || *value == 1.0 || value.is_nan())) {
                fit(formula, unscaled(formula, all));
            } else {
                formula.bounds = Some([0.0, 1.0]);
            }
        }
    }

    fn select(&mut self, share: f64, signals: &[Vec<f32>]) {
        let standardised = |values: Vec<f64>| {
            let (mean, deviation) = spread(&values);
            values.into_iter().map(|value| (value - mean) / deviation.max(1e-30)).collect::<Vec<_>>()
        };
        let signals: Vec<_> = signals
            .iter()
            .map(|signal| standardised(signal.iter().map(|v| f64::from(*v)).collect()))
            .collect();
        let strength = |formula: &Formula| {
            let values = self.features[formula.feature].iter().map(|value| f64::from(formula.of(*value)));
            let values = standardised(values.collect());
            let with = |signal: &Vec<f64>| values.iter().zip(signal).map(|(a, b)| a * b).sum::<f64>().abs();
            signals.iter().map(with).fold(0.0, f64::max)
        };
        let mut ranked: Vec<_> = self.formulas.iter().map(|formula| (strength(formula), *formula)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate((share * ranked.len() as f64).ceil() as usize);
        self.formulas = ranked.into_iter().map(|(_, formula)| formula).collect();
    }
}

/// Without gaps.
fn unscaled(formula: &Formula, values: &[f32]) -> Vec<f64> {
    let formula = Formula { scale: None, ..*formula };
    values.iter().map(|value| f64::from(formula.of(*value))).filter(|value| !value.is_nan()).collect()
}

/// Whatever comes from single rows is rounded, so that a published copy holds no row's value.
fn scale(mut values: Vec<f64>, scaling: Scaling) -> Option<Scale> {
    let ((mean, deviation), last) = (spread(&values), values.len().checked_sub(1)?);
    let mut at = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    let rounded = |size: f64| ((2.0 * size.log2()).round() / 2.0).exp2();
    let (center, size) = match scaling {
        Scaling::Standard => (mean, deviation),
        Scaling::Range => (mean, rounded((at(last) - at(0)) / 3.0)),
        Scaling::Robust => match rounded((at(last - last / 10) - at(last / 10)) / 2.5) {
            0.0 => (mean, 2.0 * deviation),
            size => (mean + ((at(last / 2) - mean) / size * 2.0).round() * size / 2.0, size),
        },
    };
    let varies = size > 1e-30 && size > 1e-7 * center.abs();
    let spread = if varies { size as f32 } else { f32::MAX };
    Some(Scale { center: center as f32, spread, squashes: scaling == Scaling::Robust })
}
