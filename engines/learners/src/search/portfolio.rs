//! Settings that do well on most tables, and differ enough to blend well. They are tried first.

use graven_values::Params;

use crate::operators::menu::Menu;
use crate::operators::names::{BOOSTING, EXTRA_TREES, LINEAR, NEIGHBOURS, NETWORK, RANDOM_FOREST};
use Entry::{Booster, Encore, Usual};

/// Growth, leaves as a multiple of the usual, least leaf, L2, column share, categories.
const BOOSTERS: [(&str, f64, f64, f64, f64, &str); 8] = [
    ("leaf_wise", 1.0, 2.0, 3.0, 0.5, "sets"),
    ("randomized", 1.5, 0.1, 1.0, 0.7, "means"),
    ("symmetric", 2.0, 0.01, 5.0, 0.5, "means"),
    ("leaf_wise", 0.25, 0.5, 5.0, 0.3, "means"),
    ("randomized", 0.4, 1.0, 5.0, 0.5, "sets"),
    ("leaf_wise", 3.0, 10.0, 20.0, 0.3, "means"),
    ("randomized", 4.0, 1.0, 10.0, 1.0, "sets"),
    ("symmetric", 0.5, 0.01, 1.0, 0.3, "means"),
];

#[derive(Clone, Copy)]
pub enum Entry {
    Booster(usize),
    /// A learner's usual settings.
    Usual(&'static str),
    /// Other settings, with a method of scaling, for a learner that has shown promise.
    Encore(&'static str, &'static [(&'static str, f64)], &'static str),
}

/// The other learners stand among the boosters, the cheap ones first.
pub const ENTRIES: [Entry; 22] = [
    Booster(0),
    Booster(1),
    Usual(LINEAR),
    Booster(2),
    Usual(NETWORK),
    Encore(LINEAR, &[("linear.l2", 40.0)], "robust"),
    Encore(LINEAR, &[("linear.l2", 0.03)], "standard"),
    Booster(3),
    Usual(NEIGHBOURS),
    Usual(EXTRA_TREES),
    Booster(4),
    Encore(
        NETWORK,
        &[("network.width", 96.0), ("network.learning_rate", 0.01), ("network.decay", 0.4)],
        "robust",
    ),
    Encore(NEIGHBOURS, &[("neighbours.k", 4.0)], "range"),
    Booster(5),
    Booster(6),
    Booster(7),
    Usual(RANDOM_FOREST),
    Encore(NETWORK, &[("network.width", 64.0), ("network.layers", 3.0), ("network.decay", 0.02)], "standard"),
    Encore(
        NETWORK,
        &[("network.width", 128.0), ("network.layers", 1.0), ("network.learning_rate", 0.003)],
        "range",
    ),
    Encore(EXTRA_TREES, &[("extra_trees.min_leaf", 1.0), ("extra_trees.column_share", 0.9)], "standard"),
    Encore(NEIGHBOURS, &[("neighbours.k", 30.0)], "robust"),
    Encore(
        RANDOM_FOREST,
        &[("random_forest.min_leaf", 10.0), ("random_forest.column_share", 0.5)],
        "standard",
    ),
];

/// More rows bear larger trees.
pub fn usual_leaves(rows: usize) -> f64 {
    ((rows as f64).sqrt() / 4.0).clamp(6.0, 128.0)
}

impl Entry {
    pub fn learner(self) -> &'static str {
        match self {
            Booster(_) => BOOSTING,
            Usual(learner) | Encore(learner, ..) => learner,
        }
    }

    /// `None` if the menu does not have its learner.
    pub fn point(self, menu: &Menu, rows: usize, learning_rate: f64) -> Option<Params> {
        const LARGE: usize = 20_000;
        let wanted = match self {
            Usual(_) => Vec::new(),
            Encore(_, numbers, scaling) => {
                let numbers = numbers.iter().map(|(name, number)| (*name, (*number).into()));
                numbers.chain([("scale.method", scaling.into())]).collect()
            }
            Booster(at) => {
                let (growth, size, min_leaf, l2, column_share, categories) = BOOSTERS[at];
                vec![
                    ("growth", growth.into()),
                    ("learning_rate", ((learning_rate * 1e3).round() / 1e3).into()),
                    ("leaves", (size * usual_leaves(rows)).round().clamp(3.0, 256.0).into()),
                    ("min_leaf", min_leaf.into()),
                    ("l2", l2.into()),
                    // On a large table, sampling rows costs more time than it gains accuracy.
                    ("row_share", if rows < LARGE { 0.8 } else { 1.0 }.into()),
                    ("column_share", column_share.into()),
                    ("categories", categories.into()),
                ]
            }
        };
        menu.point(self.learner(), &wanted)
    }
}
