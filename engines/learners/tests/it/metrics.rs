use graven_learners::{Metric, Model, Problem};
use graven_table::Table;
use graven_values::Direction;

use crate::fixtures::*;

fn assert_scores(model: &Model, table: &Table, expected: &[(&str, f64)]) {
    let metrics = model.evaluate(table, 1).unwrap().metrics;
    assert_eq!(metrics.len(), expected.len());
    for (name, value) in expected {
        assert!((metrics[*name] - value).abs() < 1e-6, "{name}: {} is not {value}", metrics[*name]);
    }
}

#[test]
fn metrics_of_values_are_as_worked_by_hand() {
    let mean_is_two = parse("x,y\n1,1.5\n1,2.5\n");
    let model = fit(&Problem::new(&mean_is_two, Some(&parse("x,y\n1,3\n")), &options()).unwrap(), 1).tested;
    let expected = [("rmse", 10.0_f64.sqrt()), ("mae", 3.0), ("r2", 1.0 - 10.0 / 9.0)];
    assert_scores(&model, &parse("y\n0\n6\n"), &expected);
}

#[test]
fn metrics_of_two_classes_are_as_worked_by_hand() {
    let model = model(&table("x,y", 100, 1, |row, _| format!("{0},{0}", row % 2)));
    // Three true positives, a false positive, two false negatives and a true negative.
    let test = parse("x,y\n1,1\n1,1\n1,1\n1,0\n0,1\n0,1\n0,0\n");
    let probabilities = values(&model, &test);
    let truth = [1, 1, 1, 0, 1, 1, 0].iter().enumerate();
    let log_loss = -truth.map(|(row, class)| probabilities[2 * row + class].ln()).sum::<f64>() / 7.0;
    let expected = [
        ("log_loss", log_loss),
        ("accuracy", 4.0 / 7.0),
        ("balanced_accuracy", 0.55),
        ("f1", 6.0 / 9.0),
        ("auc", 0.55),
    ];
    assert_scores(&model, &test, &expected);
    assert!(score(&model, &parse("x,y\n1,1\n0,1\n"), "auc").is_nan());
}

#[test]
fn an_unknown_class_is_a_mistake_and_spelling_is_not() {
    let model = model(&table("x,y", 150, 1, |row, _| format!("{0},{0}", row % 3)));
    let test = parse("x,y\n0,0.0\n1,1.0\n2,2.0\n2,7.0\n");
    assert_eq!(score(&model, &test, "accuracy"), 0.75);
    assert!((score(&model, &test, "f1") - (1.0 + 1.0 + 2.0 / 3.0) / 3.0).abs() < 1e-9);
}

#[test]
fn metrics_have_names_and_directions() {
    assert_eq!("log_loss".parse(), Ok(Metric::LogLoss));
    assert_eq!([Metric::F1, Metric::R2].map(|metric| metric.to_string()), ["f1", "r2"]);
    assert_eq!([Metric::Auc, Metric::Mae].map(Metric::direction), [Direction::Maximize, Direction::Minimize]);
}
