//! The built-in operators, with their preset search spaces.

use graven_values::{Parameter, Range, Space, Value};

use super::Form::{self, Dense, Encoded, Features, Filled, Margins, Scaled, Table};
use super::Operator;
use super::settings::MAX_LEARNING_RATE;

pub mod names {
    pub const TARGET_ENCODE: &str = "target_encode";
    pub const ONE_HOT: &str = "one_hot";
    pub const IMPUTE: &str = "impute";
    pub const CLIP: &str = "clip";
    pub const SCALE: &str = "scale";
    pub const SELECT: &str = "select";
    pub const BOOSTING: &str = "boosting";
    pub const RANDOM_FOREST: &str = "random_forest";
    pub const EXTRA_TREES: &str = "extra_trees";
    pub const LINEAR: &str = "linear";
    pub const NEIGHBOURS: &str = "neighbours";
    pub const NETWORK: &str = "network";
}
use names::*;

/// A parameter and its usual value.
type Setting = (Parameter, Value);

/// In the order in which they stand in a pipeline.
pub fn library() -> Vec<Operator> {
    [preparing(), learning()].concat()
}

fn preparing() -> Vec<Operator> {
    vec![
        operator("drop", "Drops constant, duplicate and id columns", Table, Table, []),
        operator("date_parts", "Adds a date's day of year, month and week, and its time", Table, Table, []),
        operator("ngrams", "Adds free text's length, common words and word pairs", Table, Table, []),
        operator(TARGET_ENCODE, "Gives each level its mean target, out of fold", Features, Encoded, []),
        operator(
            ONE_HOT,
            "Gives the commonest levels a feature each",
            Features,
            Encoded,
            [int("levels", 2, 256, 32)],
        ),
        operator(IMPUTE, "Fills gaps with the mean, and marks where they were", Features, Filled, []),
        operator(
            CLIP,
            "Clips outliers at some standard deviations from the mean",
            Features,
            Features,
            [float("deviations", 1.0, 30.0, 6.0)],
        ),
        operator(
            SELECT,
            "Keeps the features that correlate most with the target",
            Dense,
            Dense,
            [linear("share", 0.01, 1.0)],
        ),
        operator(
            SCALE,
            "Centres numbers and brings them to like size",
            Dense,
            Scaled,
            [choice("method", &["standard", "robust", "range"])],
        ),
    ]
}

fn learning() -> Vec<Operator> {
    let boosting = [
        choice("growth", &["leaf_wise", "randomized", "symmetric"]),
        float("learning_rate", 0.02, MAX_LEARNING_RATE, 0.1),
        int("leaves", 2, 256, 16),
        float("min_leaf", 0.01, 100.0, 2.0),
        float("l2", 0.1, 100.0, 3.0),
        linear("row_share", 0.5, 1.0),
        linear("column_share", 0.1, 1.0),
        choice("categories", &["sets", "means"]),
    ];
    let forest = |min_leaf, share| {
        [
            int("trees", 16, 512, 64),
            int("min_leaf", 1, 100, min_leaf),
            float("column_share", 0.03, 1.0, share),
        ]
    };
    let network = [
        int("width", 8, 256, 48),
        int("layers", 1, 3, 2),
        float("learning_rate", 3e-4, 0.03, 0.006),
        float("decay", 1e-3, 3.0, 0.1),
    ];
    vec![
        operator(BOOSTING, "Gradient-boosted trees, stopped early", Features, Margins, boosting),
        operator(RANDOM_FOREST, "The mean of trees on bootstrap samples", Features, Margins, forest(3, 0.3)),
        operator(EXTRA_TREES, "The mean of trees with random thresholds", Features, Margins, forest(2, 0.5)),
        operator(LINEAR, "Ridge or logistic regression", Scaled, Margins, [float("l2", 1e-4, 1e4, 3.0)]),
        operator(
            NEIGHBOURS,
            "The nearest rows, weighted by distance",
            Scaled,
            Margins,
            [int("k", 1, 200, 10)],
        ),
        operator(NETWORK, "A small neural network, stopped early", Scaled, Margins, network),
    ]
}

fn operator<const N: usize>(
    name: &str,
    about: &str,
    takes: Form,
    gives: Form,
    settings: [Setting; N],
) -> Operator {
    let usual = settings.iter().map(|(parameter, usual)| (parameter.name.clone(), usual.clone())).collect();
    let space = Space::new(settings.map(|(parameter, _)| parameter).into()).expect("a preset space is valid");
    Operator { name: name.to_owned(), about: about.to_owned(), takes, gives, space, usual, own: None }
}

fn float(name: &str, min: f64, max: f64, usual: f64) -> Setting {
    (Parameter::new(name, Range::Float { min, max, log: true, step: None }), usual.into())
}

/// A share, which is usually whole.
fn linear(name: &str, min: f64, max: f64) -> Setting {
    (Parameter::new(name, Range::Float { min, max, log: false, step: None }), max.into())
}

fn int(name: &str, min: i64, max: i64, usual: i64) -> Setting {
    (Parameter::new(name, Range::Int { min, max, log: true, step: 1 }), usual.into())
}

/// The first is the usual one.
fn choice(name: &str, choices: &[&str]) -> Setting {
    let range =
        Range::Choice { choices: choices.iter().map(|text| (*text).into()).collect(), ordered: false };
    (Parameter::new(name, range), choices[0].into())
}
