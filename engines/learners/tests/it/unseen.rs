use graven_learners::{Options, Problem};
use graven_table::Table;
use rand::RngExt;

use crate::fixtures::*;

fn part(rows: std::ops::Range<u32>) -> Table {
    sums(1_000, 1).take(&rows.collect::<Vec<_>>())
}

/// Rows meet by chance, the more often the fewer the shops.
fn visits(shops: u32, rows: usize, seed: u64) -> Table {
    table("shop,x,y", rows, seed, |_, random| {
        let shop = random.random_range(0..shops);
        let bought = random.random_bool(if shop < shops / 2 { 0.8 } else { 0.2 });
        format!("{shop}.5,{},{bought}", random.random::<f32>())
    })
}

fn only(feature: &str) -> Options {
    Options { features: vec![feature.into()], ..options() }
}

#[test]
fn a_validation_table_of_training_rows_is_refused() {
    let shops = visits(5, 500, 1);
    for (training, validation, options) in [
        (&part(0..500), &part(0..500), options()),
        (&part(0..500), &part(400..505), options()),
        (&shops, &shops, only("shop")),
    ] {
        let error = Problem::new(training, Some(validation), &options).err().expect("it was accepted");
        assert!(error.message.contains("would be too good"), "{error}");
    }
}

#[test]
fn training_rows_in_a_validation_table_are_not_scored() {
    let problem = Problem::new(&part(0..500), Some(&part(450..600)), &options()).unwrap();
    assert_eq!(problem.held_out().row_hashes(), part(500..600).row_hashes());
    assert!(problem.notes()[0].starts_with("the training table has 50 of the 150 rows"));
}

#[test]
fn validation_rows_that_repeat_by_chance_are_scored() {
    for shops in [5, 100, 1_000] {
        let (training, validation) = (visits(shops, 600, 1), visits(shops, 300, 2));
        let problem = Problem::new(&training, Some(&validation), &only("shop")).unwrap();
        assert_eq!(problem.held_out_rows(), 300);
        assert!(problem.notes()[0].contains("by chance"));
    }
}

#[test]
fn a_tested_model_has_not_seen_the_held_out_rows_of_its_grown_table() {
    for (old, grown, options) in
        [(part(0..500), part(0..1_000), options()), (visits(200, 600, 1), visits(200, 900, 1), only("shop"))]
    {
        let tested = fit(&Problem::new(&old, None, &options).unwrap(), 2).tested;
        assert!(!tested.is_constant());
        for table in [&old, &grown] {
            assert_eq!(
                Problem::new(table, None, &options).unwrap().held_out_rows_seen_by(&tested, &old),
                Ok(0)
            );
        }
    }
}

#[test]
fn rows_seen_under_other_features_or_without_holding_out_are_counted() {
    let shops = visits(20, 600, 1);
    let (next, first) = (problem(&shops), Problem::new(&shops, None, &only("shop")).unwrap());
    let (first, rows) = (fit(&first, 2), next.held_out_rows());
    let seen = next.held_out_rows_seen_by(&first.tested, &shops).unwrap();
    assert!((rows * 7 / 10..rows * 9 / 10).contains(&seen), "{seen} of {rows}");
    let validated = fit(&Problem::new(&shops, Some(&visits(20, 100, 2)), &options()).unwrap(), 2).tested;
    for model in [first.refitted.unwrap(), validated] {
        assert_eq!(next.held_out_rows_seen_by(&model, &shops), Ok(rows));
    }
}
