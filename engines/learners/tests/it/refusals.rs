use graven_learners::{Metric, Options, Problem, Task};
use graven_table::Table;
use graven_values::Code;

use crate::fixtures::*;

#[track_caller]
fn assert_refused(table: &Table, validation: Option<&Table>, options: &Options, cause: &str, hint: &str) {
    let error = Problem::new(table, validation, options).err().expect("it was accepted");
    assert_eq!(error.code, Code::InvalidInput);
    assert!(error.message.contains(cause) && error.hint.as_ref().unwrap().contains(hint), "{error:?}");
}

#[test]
fn options_that_do_not_fit_the_table_are_refused() {
    let refused = |options, cause, hint| assert_refused(&sums(50, 1), None, &options, cause, hint);
    refused(Options { target: "color".into(), ..options() }, "\"color\" is not in", "\"colour\"");
    refused(Options { features: vec!["color".into()], ..options() }, "\"color\" is not in", "\"colour\"");
    refused(Options { ignore: vec!["color".into()], ..options() }, "\"color\" is not in", "\"colour\"");
    refused(Options { features: vec!["y".into()], ..options() }, "cannot also be a feature", "--features");
    refused(Options { ignore: vec!["x".into(), "colour".into()], ..options() }, "no column left", "--ignore");
    refused(
        Options { task: Some(Task::Binary), target: "colour".into(), ..options() },
        "has 4",
        "multiclass",
    );
    refused(Options { task: Some(Task::Regression), metric: Some(Metric::Auc), ..options() }, "auc", "rmse");
    refused(Options { task: Some(Task::Multiclass), ..options() }, "too many to be classes", "regression");
}

#[test]
fn targets_with_nothing_to_learn_are_refused() {
    assert_refused(
        &parse("x,y\n1,\n2,\n"),
        None,
        &options(),
        "no row of table.csv has a usable target",
        "fill in",
    );
    assert_refused(&parse("x,y\n1,a\n2,a\n"), None, &options(), "is always \"a\"", "other values");
    assert_refused(&parse("x,y\n1,0.5\n2,0.5\n"), None, &options(), "is always \"0.5\"", "other values");
}

#[test]
fn a_validation_table_needs_the_target_and_every_feature() {
    for (validation, missing) in [("x,colour\n1,red\n", "\"y\""), ("x,y\n1,2\n", "\"colour\"")] {
        assert_refused(&sums(50, 1), Some(&parse(validation)), &options(), missing, "");
    }
}

#[test]
fn the_task_follows_from_the_target_or_the_metric() {
    let task = |values: usize, metric| {
        let table = table("x,y", 200, 1, |row, _| format!("{}.5,{}", row, row % values));
        Problem::new(&table, None, &Options { metric, ..options() }).unwrap().task()
    };
    assert_eq!(
        [2, 10, 50].map(|values| task(values, None)),
        [Task::Binary, Task::Multiclass, Task::Regression]
    );
    assert_eq!(
        (task(10, Some(Metric::Rmse)), task(50, Some(Metric::Accuracy))),
        (Task::Regression, Task::Multiclass)
    );
}
