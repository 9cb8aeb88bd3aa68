//! A split of the rows, made ready for each learner.

use std::sync::{Arc, OnceLock};

use graven_values::Result;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::Problem;
use crate::booster::Dataset;
use crate::frame::Frame;
use crate::learner::{Learned, Rows};
use crate::model::graph::Graph;
use crate::operators::settings::Settings;
use crate::prepare::{Labelled, Preparation};

pub struct Fold {
    training: Vec<u32>,
    validation: Vec<u32>,
    /// What most boosters share, made on first use: with sets of levels, and without.
    shared: [OnceLock<Result<Arc<Prepared>>>; 2],
}

pub struct Prepared {
    pub preparation: Preparation,
    pub training: Rows,
    pub validation: Option<(Rows, Frame)>,
}

/// A trained pipeline.
#[derive(Clone)]
pub struct Fitted {
    pub preparation: Preparation,
    pub learned: Learned,
}

impl Fitted {
    pub fn add_to(&self, graph: &mut Graph) -> usize {
        let input = self.preparation.add_to(graph);
        graph.add(self.learned.operator(input))
    }

    pub fn bytes(&self) -> usize {
        self.preparation.bytes() + self.learned.bytes()
    }
}

impl Fold {
    pub fn new(training: Vec<u32>, validation: Vec<u32>) -> Self {
        Self { training, validation, shared: Default::default() }
    }

    pub fn training(&self) -> &[u32] {
        &self.training
    }

    pub fn validation(&self) -> &[u32] {
        &self.validation
    }

    pub fn is_prepared(&self, settings: &Settings) -> bool {
        self.slot(settings).is_some_and(|slot| slot.get().is_some())
    }

    /// From a sample of `rows` training rows, if there are more. A booster always gets all.
    pub fn prepared(&self, problem: &Problem, settings: &Settings, rows: usize) -> Result<Arc<Prepared>> {
        let prepare = || self.prepare(problem, settings, rows).map(Arc::new);
        self.slot(settings).map_or_else(prepare, |slot| slot.get_or_init(prepare).clone())
    }

    fn slot(&self, Settings { learner, recipe, .. }: &Settings) -> Option<&OnceLock<Result<Arc<Prepared>>>> {
        (learner.boosts() && recipe.steps.is_empty()).then(|| &self.shared[usize::from(recipe.sets)])
    }

    fn prepare(&self, problem: &Problem, settings: &Settings, rows: usize) -> Result<Prepared> {
        let Settings { learner, recipe, .. } = settings;
        let mut sample = self.training.clone();
        if rows < sample.len() && !learner.boosts() {
            sample.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(problem.seed));
            sample.truncate(rows);
        }
        let (preparation, training) = recipe.fit(problem, &sample)?;
        let sets = recipe.categories(problem).0;
        let for_learner = |rows: Labelled| -> Result<Rows> {
            Ok(match learner.boosts() {
                true => {
                    Rows::Binned(Box::new(Dataset::new(rows.features, &rows.labels, &sets, problem.loss)?))
                }
                false => Rows::Plain(rows),
            })
        };
        let validation = (!self.validation.is_empty()).then(|| -> Result<_> {
            let rows = preparation.apply(problem, &self.validation)?;
            Ok((for_learner(rows.clone())?, rows.features))
        });
        Ok(Prepared { validation: validation.transpose()?, training: for_learner(training)?, preparation })
    }
}
