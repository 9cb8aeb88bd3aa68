//! Rows made ready for a learner. Whatever looks at labels is fitted on the training side alone.

use std::sync::{Arc, OnceLock};

use graven_values::{Error, Result};

use super::settings::Encoding;
use crate::Problem;
use crate::booster::Dataset;
use crate::features::{Category, Means};
use crate::frame::Frame;
use crate::model::graph::{Graph, Operator};
use crate::model::tree::{Forest, MAX_SET};

/// Two levels, any other, and a gap: a threshold on the code tells these apart well enough.
const FEW_CODES: usize = 4;

pub struct Fold {
    training: Vec<u32>,
    validation: Vec<u32>,
    /// Made on first use, one for each encoding.
    prepared: [OnceLock<Result<Prepared>>; 2],
}

pub struct Prepared {
    pub means: Arc<Means>,
    pub training: Dataset,
    pub validation: Option<(Dataset, Frame)>,
}

/// Trees, with the means that they read.
#[derive(Clone)]
pub struct Fitted {
    pub means: Arc<Means>,
    pub forest: Arc<Forest>,
}

impl Fitted {
    pub fn add_to(&self, graph: &mut Graph) -> usize {
        let input = graph.add(Operator::Features);
        let input = graph.add(Operator::Means { input, means: self.means.clone() });
        graph.add(Operator::Trees { input, forest: self.forest.clone() })
    }
}

impl Fold {
    pub fn new(training: Vec<u32>, validation: Vec<u32>) -> Self {
        Self { training, validation, prepared: Default::default() }
    }

    pub fn training(&self) -> &[u32] {
        &self.training
    }

    pub fn validation(&self) -> &[u32] {
        &self.validation
    }

    pub fn is_prepared(&self, encoding: Encoding) -> bool {
        self.prepared[encoding as usize].get().is_some()
    }

    pub fn prepared(&self, problem: &Problem, encoding: Encoding) -> Result<&Prepared> {
        self.prepared[encoding as usize]
            .get_or_init(|| self.prepare(problem, encoding))
            .as_ref()
            .map_err(Error::clone)
    }

    fn prepare(&self, problem: &Problem, encoding: Encoding) -> Result<Prepared> {
        let features = problem.features.as_ref().ok_or_else(|| Error::internal("there are no features"))?;
        let (sets, averaged): (Vec<Category>, Vec<Category>) = (problem.readers.categories().into_iter())
            .filter(|category| category.codes > FEW_CODES)
            .partition(|category| encoding == Encoding::Sets && category.codes <= MAX_SET);
        let sets: Vec<usize> = sets.iter().map(|category| category.feature).collect();
        let labels = problem.labels(&self.training);
        let (means, training) = Means::fit(&features.take(&self.training), &labels, &averaged, problem.loss);
        let validation = (!self.validation.is_empty()).then(|| -> Result<_> {
            let frame = means.apply(&features.take(&self.validation));
            Ok((Dataset::new(frame.clone(), &problem.labels(&self.validation), &sets, problem.loss)?, frame))
        });
        Ok(Prepared {
            validation: validation.transpose()?,
            training: Dataset::new(training, &labels, &sets, problem.loss)?,
            means: Arc::new(means),
        })
    }
}
