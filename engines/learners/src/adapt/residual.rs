//! Learns what given margins miss: first a linear part, then boosted trees. Cross-validation sets
//! the strength of each, down to none, and the folds' models are averaged.

use graven_values::Result;
use serde::{Deserialize, Serialize};

use super::Fold;
use super::folds::folds;
use super::ridge::Ridge;
use super::weights::least;
use crate::booster::{Boosting, Dataset, Growth, Run};
use crate::frame::{Frame, gather};
use crate::loss::Loss;
use crate::model::tree::Forest;
use crate::parallel;

/// Fewer rows cannot show whether a correction helps.
const MIN_ROWS: usize = 2;
const MIN_ROWS_FOR_TREES: usize = 20;
const MAX_ROUNDS: usize = 1_000;
/// Boosting stops after this many rounds without a gain, and a quarter of those before.
const PATIENCE: usize = 8;

pub struct Lesson {
    pub features: Frame,
    /// The features that are codes of levels.
    pub sets: Vec<usize>,
    /// From here on, the features are the members' outputs.
    pub first_output: usize,
    /// Whether the linear part uses these too; it need not where the start is made of them.
    pub weighs_outputs: bool,
    pub start: Frame,
    pub labels: Vec<f32>,
    pub loss: Loss,
    pub seed: u64,
    pub threads: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Residual {
    ridge: Option<Ridge>,
    forests: Vec<Forest>,
}

impl Residual {
    pub fn fit(lesson: &Lesson) -> Result<Self> {
        let rows: Vec<u32> = (0..lesson.labels.len() as u32).collect();
        if rows.len() < MIN_ROWS {
            return Ok(Self::default());
        }
        let folds = folds(&rows, |row| f64::from(lesson.labels[row as usize]), lesson.seed);
        let ridges = Ridge::fit(lesson, &folds);
        let forests =
            if rows.len() < MIN_ROWS_FOR_TREES { Vec::new() } else { lesson.forests(&folds, &ridges)? };
        Ok(Self { ridge: Some(Ridge::mean(&ridges)), forests })
    }

    pub fn maps(&self, features: usize, margins: usize) -> bool {
        self.ridge.iter().all(|ridge| ridge.maps(features, margins))
            && self.forests.iter().all(|forest| forest.width(features) == Some(margins))
    }

    pub fn apply(&self, features: &Frame, start: Frame) -> Frame {
        let mut margins = self.ridge.as_ref().map(|ridge| ridge.apply(features, &start)).unwrap_or(start);
        for forest in &self.forests {
            margins.add(&forest.apply(features), 1.0 / self.forests.len() as f32);
        }
        margins
    }
}

impl Lesson {
    fn forests(&self, folds: &[Fold], ridges: &[Ridge]) -> Result<Vec<Forest>> {
        let threads = (self.threads / folds.len()).max(1);
        let grown =
            parallel::map(self.threads, folds.len(), |at| self.boost(&folds[at], &ridges[at], threads));
        let (mut forests, curves): (Vec<_>, Vec<_>) = grown.into_iter().collect::<Result<_>>()?;
        let total =
            |rounds: usize| curves.iter().map(|curve: &Vec<f64>| curve[rounds.min(curve.len() - 1)]).sum();
        let (rounds, _) = least((0..curves.iter().map(Vec::len).max().unwrap_or(0)).map(total));
        for forest in &mut forests {
            Forest::truncate(forest, rounds);
            forest.base.fill(0.0);
        }
        Ok(if rounds == 0 { Vec::new() } else { forests })
    }

    /// A forest, and the validation loss before its first round and after each.
    fn boost(&self, fold: &Fold, ridge: &Ridge, threads: usize) -> Result<(Forest, Vec<f64>)> {
        let dataset = |rows: &[u32]| -> Result<_> {
            let (features, labels) = (self.features.take(rows), gather(&self.labels, rows));
            let margins = ridge.apply(&features, &self.start.take(rows));
            let dataset = Dataset::new(features, &labels, &self.sets, self.loss)?.starting_from(&margins)?;
            Ok((dataset, self.loss.mean(&margins, &labels)))
        };
        let ((training, _), (validation, before)) = (dataset(&fold.training)?, dataset(&fold.validation)?);
        // The booster reports the root of a squared loss.
        let power = if self.loss.classifies() { 1 } else { 2 };
        let (mut curve, mut best) = (vec![before], 0);
        let (settings, seed) = (settings(fold.training.len()), self.seed);
        let run = Run {
            settings,
            training: &training,
            validation: Some(&validation),
            rounds: MAX_ROUNDS,
            seed,
            threads,
        };
        let forest = run.train(|loss| {
            let loss = loss.unwrap_or(f64::INFINITY).powi(power);
            if loss < curve[best] * (1.0 - 1e-3) {
                best = curve.len();
            }
            curve.push(loss);
            curve.len() <= best + best / 4 + PATIENCE
        })?;
        Ok((forest, curve))
    }
}

fn settings(rows: usize) -> Boosting {
    Boosting {
        growth: Growth::LeafWise,
        learning_rate: 0.1,
        leaves: (rows.isqrt() / 2).clamp(4, 64),
        min_leaf: 10.0,
        l2: 5.0,
        row_share: 0.8,
        column_share: 0.5,
    }
}
