//! Histogram gradient boosting (Chen and Guestrin, 2016; Ke et al., 2017). This is the only module
//! that knows the library; its trees leave here in our own form.

mod offset;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use graven_values::{Code, Error, OrFail, Result};
use hessboost::config::{ExtraTrees, GrowPolicy, MaxDeltaStep};
use hessboost::data::FeatureType;
use hessboost::objective::{Multiclass, RegLoss};
use hessboost::prelude::{DMatrix, Objective, Trainer, TrainingParams, TreeMethod};
use hessboost::tree::RegTree;

use crate::frame::Frame;
use crate::loss::Loss;
use crate::model::tree::{Forest, Node, Tree};

const FAILED: &str = "boosting failed";
/// A rare class has almost no curvature, so an unbounded Newton step overshoots and boosting diverges.
const MAX_LOG_ODDS_STEP: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Growth {
    /// The leaf that gains most is split next.
    LeafWise,
    /// The same, but with one random threshold tried per feature (Geurts et al., 2006).
    Randomized,
    /// One split for a whole level (Prokhorenkova et al., 2018). It cannot split on sets.
    Symmetric,
}

#[derive(Clone, Copy, Debug)]
pub struct Boosting {
    pub growth: Growth,
    pub learning_rate: f64,
    pub leaves: usize,
    /// The least weight of a leaf, in typical rows.
    pub min_leaf: f64,
    /// The pull of a leaf towards zero, in typical rows.
    pub l2: f64,
    pub row_share: f64,
    pub column_share: f64,
}

/// Rows with labels. The bins of its features are computed once, on first use.
pub struct Dataset {
    matrix: DMatrix,
    loss: Loss,
    curvature: f64,
}

impl Dataset {
    /// `sets` are the features whose codes are split as sets.
    pub fn new(features: Frame, labels: &[f32], sets: &[usize], loss: Loss) -> Result<Self> {
        let mut types = vec![FeatureType::Numerical; features.width];
        sets.iter().for_each(|feature| types[*feature] = FeatureType::Categorical);
        // Outside a pool the library would start rayon's global one, which does not survive a fork.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().or_fail(Code::Internal, FAILED)?;
        let matrix = pool.install(|| {
            DMatrix::from_dense_vec(features.values, labels.len(), features.width)?
                .with_labels(labels)?
                .with_feature_types(&types)
        });
        Ok(Self { matrix: matrix.or_fail(Code::Internal, FAILED)?, loss, curvature: loss.curvature(labels) })
    }
}

/// One run of boosting.
pub struct Run<'a> {
    pub settings: Boosting,
    pub training: &'a Dataset,
    pub validation: Option<&'a Dataset>,
    pub rounds: usize,
    pub seed: u64,
    pub threads: usize,
}

impl Run<'_> {
    /// After each round, `go_on` gets the loss on the validation rows, if there are any.
    pub fn train(&self, mut go_on: impl FnMut(Option<f64>) -> bool + Send) -> Result<Forest> {
        let params = self.params()?;
        let mut trainer = Trainer::new(&params, &self.training.matrix, self.rounds).on_round(move |round| {
            if go_on(round.values().last().copied()) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        if let Some(validation) = self.validation {
            trainer = trainer.eval(&validation.matrix, "validation");
        }
        let model = trainer.train().or_fail(Code::Internal, FAILED)?.model;
        Ok(Forest {
            base: model.base_scores().into(),
            trees: model.trees().iter().map(copy).collect::<Result<_>>()?,
        })
    }

    fn params(&self) -> Result<TrainingParams> {
        let Self { settings, training, .. } = self;
        let rows = training.matrix.n_rows();
        let mut params = TrainingParams::default();
        params.objective = objective(training.loss)?;
        params.nthread = NonZeroUsize::new(self.threads.max(1));
        params.seed = self.seed;
        params.tree_method = TreeMethod::Hist;
        params.max_bin = bins(rows);
        // The library doubles the curvature of softmax, which would halve its steps.
        let doubled = matches!(training.loss, Loss::Softmax { .. });
        params.eta = (settings.learning_rate * if doubled { 1.6 } else { 1.0 }).min(0.6);
        if training.loss.classifies() {
            params.max_delta_step = MaxDeltaStep::Bounded(MAX_LOG_ODDS_STEP / params.eta);
        }
        // Capped, so that a tiny table can still be split.
        params.min_child_weight = settings.min_leaf.min(rows as f64 / 20.0) * training.curvature;
        params.lambda = settings.l2 * training.curvature;
        params.subsample = settings.row_share;
        params.colsample_bynode = settings.column_share;
        if settings.growth == Growth::Symmetric {
            params.grow_policy = GrowPolicy::Symmetric;
            params.max_depth = NonZeroUsize::new(settings.leaves.ilog2() as usize);
        } else {
            params.grow_policy = GrowPolicy::LossGuide;
            params.max_leaves = NonZeroUsize::new(settings.leaves);
            // A bound on depth keeps prediction fast.
            params.max_depth = NonZeroUsize::new(2 * settings.leaves.ilog2() as usize + 2);
        }
        params.extra_trees =
            (settings.growth == Growth::Randomized).then(|| ExtraTrees::with_seed(self.seed));
        Ok(params)
    }
}

/// On few rows, scanning the bins costs more than filling them.
pub fn bins(rows: usize) -> usize {
    (rows / 16).clamp(64, 256)
}

fn objective(loss: Loss) -> Result<Objective> {
    Ok(match loss {
        Loss::Squared => Objective::SquaredError(RegLoss::default()),
        Loss::Absolute => Objective::AbsoluteError,
        Loss::Logistic => Objective::BinaryLogistic(RegLoss::default()),
        Loss::Softmax { classes } => {
            Objective::Softprob(Multiclass::new(classes).or_fail(Code::Internal, FAILED)?)
        }
    })
}

fn copy(tree: &RegTree) -> Result<Tree> {
    let mut nodes = Vec::with_capacity(tree.num_nodes());
    let mut waiting = VecDeque::from([0]);
    while let Some(at) = waiting.pop_front() {
        let node = tree.node(at);
        if node.is_leaf() {
            nodes.push(Node::Leaf(node.leaf_value));
            continue;
        }
        waiting.extend([node.left as usize, node.right as usize]);
        let feature = node.split_feature;
        nodes.push(if node.is_categorical {
            Node::Set {
                feature,
                right: !tree.split_categories(at).iter().fold(0, |set, code| set | 1 << code),
            }
        } else {
            Node::Threshold { feature, threshold: node.split_cond, gap_right: !node.default_left }
        });
    }
    Tree::try_from(nodes).map_err(Error::internal)
}
