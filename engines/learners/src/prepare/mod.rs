//! Rows made ready for a learner. Every step is fitted on the training side alone.

mod columns;
mod steps;

use std::sync::Arc;

use graven_values::{Error, Result};

use crate::Problem;
use crate::features::{Category, Means};
use crate::frame::Frame;
use crate::model::graph::{Graph, Operator};
use crate::model::tree::MAX_SET;
pub use columns::Columns;
use steps::Draft;
pub use steps::{Scaling, Step};

/// Two levels, any other, and a gap: a threshold on the code tells these apart well enough.
const FEW_CODES: usize = 4;

#[derive(Clone, Debug)]
pub struct Recipe {
    /// Whether categories with few enough levels are split as sets, and so need no means.
    pub sets: bool,
    pub means: bool,
    pub steps: Vec<Step>,
    /// Whether the learner can make use of a category's code.
    pub takes_codes: bool,
}

/// A fitted recipe.
#[derive(Clone)]
pub struct Preparation {
    means: Arc<Means>,
    columns: Option<Arc<Columns>>,
}

/// Rows with their labels.
#[derive(Clone)]
pub struct Labelled {
    pub features: Frame,
    pub labels: Vec<f32>,
}

impl Recipe {
    /// The features that are split as sets, and the categories that get means.
    pub fn categories(&self, problem: &Problem) -> (Vec<usize>, Vec<Category>) {
        let (sets, averaged): (Vec<Category>, Vec<Category>) = (problem.readers.categories().into_iter())
            .filter(|category| self.means && category.codes > FEW_CODES)
            .partition(|category| self.sets && category.codes <= MAX_SET);
        (sets.iter().map(|category| category.feature).collect(), averaged)
    }

    /// About how many features the learner gets.
    pub fn width(&self, problem: &Problem) -> usize {
        let categories = problem.readers.categories();
        let indicators = self.steps.iter().map(|step| match step {
            Step::OneHot { levels } => {
                let most = steps::most_levels(*levels, categories.len());
                categories.iter().map(|category| (category.codes - 2).min(most)).sum()
            }
            _ => 0,
        });
        let means = self.categories(problem).1.len() * Means::per_category(problem.loss);
        problem.readers.width() + indicators.sum::<usize>() + means
    }

    /// Also gives the rows as the learner is to see them.
    pub fn fit(&self, problem: &Problem, rows: &[u32]) -> Result<(Preparation, Labelled)> {
        let labels = problem.labels(rows);
        let averaged = self.categories(problem).1;
        let (means, mut features) = Means::fit(&features(problem, rows)?, &labels, &averaged, problem.loss);
        let columns = (!self.steps.is_empty()).then(|| {
            let mut draft = Draft::new(&features, &problem.readers.categories());
            self.steps.iter().for_each(|step| draft.apply(*step, &labels, problem.loss));
            let columns = draft.finish(self.takes_codes);
            features = columns.apply(&features);
            Arc::new(columns)
        });
        Ok((Preparation { means: Arc::new(means), columns }, Labelled { features, labels }))
    }
}

impl Preparation {
    pub fn apply(&self, problem: &Problem, rows: &[u32]) -> Result<Labelled> {
        let widened = self.means.apply(&features(problem, rows)?);
        let features = self.columns.as_ref().map(|columns| columns.apply(&widened)).unwrap_or(widened);
        Ok(Labelled { features, labels: problem.labels(rows) })
    }

    pub fn add_to(&self, graph: &mut Graph) -> usize {
        let input = graph.add(Operator::Features);
        let input = graph.add(Operator::Means { input, means: self.means.clone() });
        self.columns.clone().map_or(input, |columns| graph.add(Operator::Columns { input, columns }))
    }

    pub fn bytes(&self) -> usize {
        self.means.bytes() + self.columns.as_ref().map_or(0, |columns| size_of_val(columns.0.as_slice()))
    }
}

fn features(problem: &Problem, rows: &[u32]) -> Result<Frame> {
    Ok(problem.features.as_ref().ok_or_else(|| Error::internal("there are no features"))?.take(rows))
}
