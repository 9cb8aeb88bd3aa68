use graven_learners::{Scores, score_predictions};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixtures::parse;

fn scores(text: &str) -> Scores {
    score_predictions(&parse(text)).unwrap()
}

fn get(scores: &Scores, name: &str) -> Option<f64> {
    scores.metrics.iter().find(|(known, _)| known == name).map(|(_, value)| *value)
}

#[track_caller]
fn assert_has(text: &str, expected: &[(&str, f64)]) -> Scores {
    let scores = scores(text);
    for (name, value) in expected {
        let close = |found: f64| (found - value).abs() < 1e-9 || found.is_nan() && value.is_nan();
        assert!(get(&scores, name).is_some_and(close), "{name} is not {value} in {scores:?}");
    }
    scores
}

#[test]
fn several_classes_score_as_in_scikit_learn() {
    let text = "label,prediction,proba_a,proba_b,proba_c,proba_d\n\
        a,a,.7,.1,.1,.1\na,a,.4,.3,.2,.1\na,b,.2,.5,.2,.1\na,a,.6,.2,.1,.1\nb,b,.1,.8,.05,.05\n\
        b,b,.3,.4,.2,.1\nb,c,.1,.3,.5,.1\nc,a,.5,.1,.3,.1\nc,c,.1,.1,.7,.1\nd,a,.4,.1,.2,.3\n";
    let expected = [
        ("accuracy", 0.6),
        ("balanced_accuracy", 0.4791666667),
        ("log_loss", 0.8501256852),
        ("auc", 0.9077380952),
        ("f1", 0.4583333333),
        ("macro_f1", 0.4583333333),
        ("macro_precision", 0.4416666667),
        ("macro_recall", 0.4791666667),
        ("precision.a", 0.6),
        ("recall.a", 0.75),
        ("precision.d", 0.0),
    ];
    let confusion = assert_has(text, &expected).confusion.unwrap();
    assert_eq!(confusion.classes, ["a", "b", "c", "d"]);
    assert_eq!(confusion.counts, [[3, 1, 0, 0], [0, 2, 1, 0], [1, 0, 1, 0], [1, 0, 0, 0]]);
}

#[test]
fn two_classes_score_as_in_scikit_learn_by_the_prediction_and_not_the_likeliest() {
    let text = "Y_True,Y_Pred,proba_1\n1,1,.9\n1,1,.35\n1,0,.2\n0,1,.35\n0,0,.1\n1,1,.8\n0,1,.6\n";
    let expected = [
        ("accuracy", 0.5714285714),
        ("f1", 0.6666666667),
        ("macro_f1", 0.5333333333),
        ("log_loss", 0.6343140382),
        ("auc", 0.7083333333),
    ];
    assert_has(text, &expected);
}

#[test]
fn numbers_score_as_in_scikit_learn() {
    let text = "actual,pred\n3,2.512\n-1,0.125\n2,2.001\n7,8.25\n";
    let scores = assert_has(text, &[("rmse", 0.8755384058), ("mae", 0.716), ("r2", 0.9063734351)]);
    assert_eq!((get(&scores, "accuracy"), scores.confusion), (None, None));
    assert_has("label,prediction\n1.125,1.250\n2.500,2.375\n", &[("mae", 0.125)]);
}

#[test]
fn a_class_is_one_however_it_is_spelled() {
    assert_has("label,prediction\n1,1.0\n2,2.0\n10,7.0\n", &[("accuracy", 2.0 / 3.0), ("mae", 1.0)]);
    for rows in ["True,true\nFALSE,false", "True,1\nFalse,0", "1.0,True\n0.0,False", "Cat, cat\n2.0,2"] {
        assert_has(&format!("label,prediction\n{rows}\n"), &[("accuracy", 1.0)]);
    }
    assert_has(
        "label,prediction,proba_1.0,proba_0.0\n1,1,1,0\n0,0,0,1\n",
        &[("log_loss", 0.0), ("auc", 1.0)],
    );
}

#[test]
fn a_missing_prediction_counts_against_the_model_and_a_missing_label_does_not() {
    let expected = [("accuracy", 0.5), ("recall.0", 0.5), ("rmse", f64::NAN), ("unlabelled_rows", 1.0)];
    let confusion = assert_has("label,prediction\n0,0\n0,\n1,1\n1,nan\n,0.5\n", &expected).confusion.unwrap();
    assert_eq!(confusion.classes, ["0", "1", "(none)"]);
    assert_eq!(confusion.counts, [[1, 0, 1], [0, 1, 1], [0, 0, 0]]);
    assert_has("label,prediction\ncat,\ndog,\n", &[("accuracy", 0.0), ("f1", 0.0)]);
    assert_has("label,prediction\n0.5,0.5\n1.5,\n", &[("mae", f64::NAN), ("r2", f64::NAN)]);
    for bad in ["nan,1", "1,1", "-1,2"] {
        let text = format!("label,prediction,proba_a,proba_b\na,a,1,0\nb,b,{bad}\n");
        assert_has(&text, &[("log_loss", f64::NAN), ("auc", f64::NAN)]);
    }
}

#[test]
fn each_class_has_a_name_that_a_gate_can_use() {
    let text = "label,prediction\n<5 kg,<5 kg\n>5 kg,<5 kg\n";
    assert_has(text, &[("recall._5_kg", 1.0), ("recall._5_kg_2", 0.0)]);
}

#[test]
fn only_up_to_100_classes_are_detailed() {
    for (classes, detailed) in [(100, true), (101, false)] {
        let rows: String = (0..classes).map(|class| format!("c{class},c{class}\n")).collect();
        let scores = assert_has(&format!("label,prediction\n{rows}"), &[("macro_f1", 1.0)]);
        assert_eq!((get(&scores, "recall.c0").is_some(), scores.confusion.is_some()), (detailed, detailed));
    }
}

#[test]
fn what_cannot_be_scored_is_refused() {
    for (text, cause) in [
        ("label,guess\na,a\n", "no column \"prediction\""),
        ("species,prediction\na,a\n", "no column \"label\""),
        ("label,prediction\n,a\n,b\n", "no row with a label"),
        ("label,prediction\n0.5,0.5\n1.5,oops\n", "line 3"),
        ("label,prediction,proba_1,proba_1.0\n1,1,1,1\n", "two columns"),
    ] {
        let error = score_predictions(&parse(text)).unwrap_err();
        assert!(error.message.contains(cause) && error.hint.is_some(), "{error:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

    #[test]
    fn every_row_is_in_the_matrix_and_its_diagonal_is_the_accuracy(rows in vec((1..4_usize, 0..5_usize), 1..40)) {
        let cell = ["", "cat", "dog", "3", "eel"];
        let lines: String = rows.iter().map(|&(label, guess)| format!("{},{}\n", cell[label], cell[guess])).collect();
        let right = rows.iter().filter(|(label, guess)| label == guess).count();
        let accuracy = [("accuracy", right as f64 / rows.len() as f64)];
        let counts = assert_has(&format!("label,prediction\n{lines}"), &accuracy).confusion.unwrap().counts;
        prop_assert_eq!(counts.iter().flatten().sum::<u64>(), rows.len() as u64);
        prop_assert_eq!(counts.iter().enumerate().map(|(class, row)| row[class]).sum::<u64>(), right as u64);
    }
}
