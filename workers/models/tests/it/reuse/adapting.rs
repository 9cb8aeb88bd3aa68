//! Reuse with labels.

use graven_models::reuse::blend_weights;

use super::*;

const TIDES: [&str; 3] = ["low", "mid", "high"];

#[test]
fn a_hundred_labels_go_further_with_a_learnware_even_under_another_rule() {
    let owners = [&owner(waves), &owner(|[_, _, c, noise]| c + noise)];
    let rule = |cells: [f64; 4]| 1_000.0 * (waves(cells) + 2.0 * cells[2]) + 5e6;
    let (labels, test) = (rows(100, 2, rule), rows(500, 3, rule));
    let alone = measure(&trained(&labels), &test, "rmse");
    for method in [None, Some(Method::FineTune), Some(Method::Augment)] {
        let (model, reused) = run(&request(&owners, Some(&labels), method)).unwrap();
        let error = measure(&model, &test, "rmse");
        assert!(error < 0.6 * alone, "{method:?}: {error} beside {alone}");
        assert!((0.6..1.6).contains(&(reused.metrics["rmse"].0 / error)), "{reused:?}");
        assert_eq!(reused.tried.len(), if method.is_some() { 1 } else { 4 });
    }
}

#[test]
fn swapped_renamed_and_new_classes_are_learned() {
    let owner = owner(|cells| tide(cells, TIDES));
    let rules: [fn([f64; 4]) -> &'static str; 3] = [
        |cells| tide(cells, ["high", "low", "mid"]),
        |cells| tide(cells, ["0", "0", "1"]),
        |cells| if cells[2] > 0.75 { "storm" } else { tide(cells, TIDES) },
    ];
    for rule in rules {
        let (model, reused) = run(&request(&[&owner], Some(&rows(100, 2, rule)), None)).unwrap();
        let accuracy = measure(&model, &rows(500, 3, rule), "accuracy");
        assert!(accuracy > 0.77, "{accuracy} by {reused:?}");
    }
}

#[test]
fn a_model_that_fits_is_mostly_kept_as_it_is_and_never_made_much_worse() {
    let (owner, test) = (owner(waves), rows(500, 3, waves));
    let (before, mut kept) = (measure(&owner, &test, "rmse"), 0);
    for count in [1, 2, 3, 5, 8, 13, 21, 34, 55, 89] {
        let (model, reused) =
            run(&request(&[&owner], Some(&rows(count, 10 + count as u64, waves)), None)).unwrap();
        assert!(measure(&model, &test, "rmse") < 1.5 * before, "{count} labels: {reused:?}");
        kept += usize::from(reused.method == Method::Single);
    }
    assert!(kept >= 6, "{kept}");
}

#[test]
fn a_few_labels_of_one_class_do_not_erase_the_others() {
    let rule = |cells| tide(cells, TIDES);
    let (owner, pool) = (owner(rule), rows(60, 2, rule));
    let low: Vec<u32> =
        (0..60).filter(|row| pool.columns()[3].text(*row as usize) == "low").take(5).collect();
    let (model, _) = run(&request(&[&owner], Some(&pool.take(&low)), Some(Method::FineTune))).unwrap();
    assert!(measure(&model, &rows(500, 3, rule), "accuracy") > 0.7);
}

#[test]
fn cross_validation_finds_no_skill_in_noise() {
    let (owner, labels) = (owner(waves), rows(60, 2, |[.., noise]| noise));
    for method in [Method::FineTune, Method::Augment] {
        let (_, reused) = run(&request(&[&owner], Some(&labels), Some(method))).unwrap();
        assert!(reused.metrics["r2"].0 < 0.1, "{reused:?}");
    }
}

#[test]
fn many_labels_correct_what_the_member_gets_wrong() {
    let rule = |cells: [f64; 4]| waves(cells) * if cells[2] > 0.5 { 1.0 } else { -1.0 };
    let (model, _) = run(&request(&[&owner(waves)], Some(&rows(6_000, 2, rule)), None)).unwrap();
    assert!(measure(&model, &rows(500, 3, rule), "r2") > 0.9);
}

#[test]
fn the_seed_settles_the_model_whatever_the_threads() {
    let (owner, labels) = (owner(waves), rows(100, 2, |cells| waves(cells) + f64::from(cells[2] > 0.5)));
    let with = |threads| {
        let request = Request { threads, ..request(&[&owner], Some(&labels), Some(Method::FineTune)) };
        values(&run(&request).unwrap().0, &labels)
    };
    assert_eq!(with(1), with(3));
}

#[test]
fn only_augmentation_takes_a_model_of_another_kind() {
    let (owner, rule) = (owner(waves), |cells| tide(cells, TIDES));
    let labels = rows(100, 2, rule);
    assert!(refusal(&request(&[&owner], Some(&labels), Some(Method::FineTune))).contains("regressor"));
    let (model, reused) = run(&request(&[&owner], Some(&labels), None)).unwrap();
    assert_eq!(reused.method, Method::Augment);
    assert!(measure(&model, &rows(500, 3, rule), "accuracy") > 0.75);
}

#[test]
fn labels_that_cannot_serve_are_refused() {
    let owner = owner(waves);
    assert!(refusal(&request(&[&owner], Some(&rows(9, 2, |_| "")), None)).contains("no row"));
    let labels = rows(9, 2, waves);
    let onto_input = Request { labelled: Some((&labels, "a")), ..request(&[&owner], None, None) };
    assert!(refusal(&onto_input).contains("one of the columns that it reads"));
}

#[test]
fn a_blend_finds_the_few_members_that_made_the_labels() {
    let table = rows(300, 2, |[a, b, _, noise]| 0.75 * a + 0.25 * b + 0.02 * (noise - 0.5));
    let column = |name| Predictions::Values(table.column(name).unwrap().numbers().unwrap().into_owned());
    assert_eq!(blend_weights(&["c", "b", "a"].map(column), &table, "y").unwrap(), [0.0, 0.25, 0.75]);
}
