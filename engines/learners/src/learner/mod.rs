//! The learners behind one face. Each trains in rounds, so that a deadline can stop it between two.

mod forest;
mod layers;
mod linear;
mod neighbours;
mod network;
mod own;
mod votes;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use graven_values::{Error, Params, Result};

use crate::booster::{Boosting, Dataset, Run};
use crate::frame::Frame;
use crate::loss::Loss;
use crate::model::graph::Operator;
use crate::model::tree::Forest;
use crate::operators::Own;
use crate::prepare::Labelled;
pub use forest::{Bagged, Bagging};
pub use layers::Layers;
pub use neighbours::Neighbours;
pub use network::Shape;
pub use own::Taught;

const MAX_ROUNDS: usize = 2_000;
/// Bounds a booster's size where there are many leaves or classes.
const MAX_LEAVES: usize = 200_000;
/// Bounds the memory of a learner that needs all its features at once.
const MAX_CELLS: usize = 20_000_000;

#[derive(Clone, Debug)]
pub enum Learner {
    Boosting(Boosting),
    Forest(Bagging),
    Linear { l2: f64 },
    Neighbours { k: usize },
    Network(Shape),
    Own(Own, Params),
}

/// Rows in the form that their learner takes.
pub enum Rows {
    Binned(Box<Dataset>),
    Plain(Labelled),
}

/// How much there is to learn from.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub width: usize,
    pub outputs: usize,
}

pub struct Job<'a> {
    pub training: &'a Rows,
    pub validation: Option<&'a Rows>,
    pub loss: Loss,
    pub rounds: usize,
    pub seed: u64,
    pub threads: usize,
    /// For a learner that has no rounds to stop between.
    pub time: Duration,
    pub cancel: &'a AtomicBool,
}

/// What training leaves, before it is settled how many of its rounds count.
pub enum Grown {
    Trees(Forest),
    /// After each round.
    Stages(Vec<Layers>),
    Whole(Learned),
}

#[derive(Clone)]
pub enum Learned {
    Trees(Arc<Forest>),
    Bagged(Arc<Bagged>),
    Layers(Arc<Layers>),
    Neighbours(Arc<Neighbours>),
    Own(Arc<Taught>),
}

impl Learner {
    pub fn boosts(&self) -> bool {
        matches!(self, Self::Boosting(_))
    }

    /// Whether it ends when the validation rows stop gaining, and after how many rounds of that.
    pub fn patience(&self, best_round: usize) -> Option<usize> {
        match self {
            Self::Boosting(one) => {
                Some((2.0 / one.learning_rate).clamp(8.0, 50.0) as usize + best_round / 10)
            }
            Self::Network(_) => Some(6 + best_round / 4),
            _ => None,
        }
    }

    /// Whether its margins come from counting rows, which tends to make them too timid.
    pub fn votes(&self) -> bool {
        matches!(self, Self::Forest(_) | Self::Neighbours { .. })
    }

    /// Whether single training rows could be read from what it learns.
    pub fn holds_rows(&self) -> bool {
        self.votes() || self.is_own()
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own(..))
    }

    pub fn most_rounds(&self, size: Size) -> usize {
        match self {
            Self::Boosting(one) => (MAX_LEAVES / (one.leaves * size.outputs)).clamp(100, MAX_ROUNDS),
            Self::Forest(bagging) => bagging.trees,
            Self::Linear { .. } => linear::ROUNDS,
            Self::Neighbours { .. } | Self::Own(..) => 1,
            Self::Network(shape) => shape.most_rounds(size),
        }
    }

    /// Beyond this, it learns from a sample. That bounds a model's size and the cost of a prediction.
    pub fn most_rows(&self, width: usize) -> usize {
        match self {
            Self::Boosting(_) => usize::MAX,
            Self::Neighbours { .. } => neighbours::most_rows(width),
            _ => (MAX_CELLS / width).max(100),
        }
    }

    /// Rough guesses for one thread: seconds to train, and to predict a row. The plan knows boosting's.
    pub fn seconds(&self, size: Size) -> (f64, f64) {
        let [rows, width, outputs] = [size.rows, size.width, size.outputs].map(|count| count as f64);
        let (training, row) = match self {
            Self::Boosting(_) | Self::Own(..) => (0.0, 0.0),
            Self::Forest(bagging) => bagging.nanoseconds(size),
            Self::Linear { .. } => {
                let row = width * (0.4 + 0.1 * outputs) + 20.0 * outputs;
                (80.0 * rows * row, row)
            }
            Self::Neighbours { .. } => (0.0, rows * (4.0 + 0.1 * width)),
            Self::Network(shape) => shape.nanoseconds(size),
        };
        (training * 1e-9, row * 1e-9)
    }

    /// After each round, `go_on` gets the loss on the validation rows, if the learner has a patience.
    /// `None` if time ran out with nothing learned.
    pub fn train(
        &self,
        job: &Job,
        mut go_on: impl FnMut(Option<f64>) -> bool + Send,
    ) -> Result<Option<Grown>> {
        let whole = |learned| Ok(Some(Grown::Whole(learned)));
        let Job { loss, rounds, seed, threads, .. } = *job;
        match (self, job.training) {
            (&Self::Boosting(settings), Rows::Binned(training)) => {
                let validation = job.validation.and_then(Rows::binned);
                Run { settings, training, validation, rounds, seed, threads }
                    .train(go_on)
                    .map(Grown::Trees)
                    .map(Some)
            }
            (Self::Forest(bagging), Rows::Plain(rows)) => {
                whole(Learned::Bagged(Arc::new(bagging.train(rows, loss, seed, || go_on(None))?)))
            }
            (Self::Linear { l2 }, Rows::Plain(rows)) => {
                whole(Learned::Layers(Arc::new(linear::train(rows, loss, *l2, || go_on(None)))))
            }
            (Self::Neighbours { k }, Rows::Plain(rows)) => {
                go_on(None);
                whole(Learned::Neighbours(Arc::new(Neighbours::new(rows, loss, *k))))
            }
            (Self::Network(shape), Rows::Plain(rows)) => {
                Ok(Some(Grown::Stages(shape.train(rows, job, go_on))))
            }
            (Self::Own(own, params), Rows::Plain(rows)) => Ok(Taught::train(own, params, rows, job)?
                .map(|taught| Grown::Whole(Learned::Own(Arc::new(taught))))),
            _ => Err(Error::internal("the rows were prepared for another learner")),
        }
    }
}

impl Rows {
    fn binned(&self) -> Option<&Dataset> {
        if let Self::Binned(dataset) = self { Some(dataset) } else { None }
    }

    fn plain(&self) -> Option<&Labelled> {
        if let Self::Plain(rows) = self { Some(rows) } else { None }
    }
}

impl Grown {
    pub fn after(self, rounds: usize) -> Learned {
        match self {
            Self::Trees(mut forest) => {
                forest.truncate(rounds);
                Learned::Trees(Arc::new(forest))
            }
            Self::Stages(mut stages) => {
                Learned::Layers(Arc::new(stages.swap_remove(rounds.clamp(1, stages.len()) - 1)))
            }
            Self::Whole(learned) => learned,
        }
    }
}

impl Learned {
    pub fn apply(&self, features: &Frame) -> Result<Frame> {
        Ok(match self {
            Self::Trees(forest) => forest.apply(features),
            Self::Bagged(bagged) => bagged.apply(features),
            Self::Layers(layers) => layers.apply(features),
            Self::Neighbours(neighbours) => neighbours.apply(features),
            Self::Own(taught) => taught.apply(features)?,
        })
    }

    /// About the size of its stored form.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Trees(forest) => forest.bytes(),
            Self::Bagged(bagged) => bagged.bytes(),
            Self::Layers(layers) => layers.bytes(),
            Self::Neighbours(neighbours) => neighbours.bytes(),
            Self::Own(taught) => taught.bytes(),
        }
    }

    pub fn operator(&self, input: usize) -> Operator {
        match self.clone() {
            Self::Trees(forest) => Operator::Trees { input, forest },
            Self::Bagged(bagged) => Operator::Bagged { input, bagged },
            Self::Layers(layers) => Operator::Layers { input, layers },
            Self::Neighbours(neighbours) => Operator::Neighbours { input, neighbours },
            Self::Own(taught) => Operator::Own { input, taught },
        }
    }
}
