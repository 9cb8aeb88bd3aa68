use std::collections::BTreeSet;

use graven_learners::{Options, Problem};
use graven_table::Table;
use rand::RngExt;

use crate::fixtures::*;

fn cells(table: &Table, column: &str) -> BTreeSet<String> {
    (0..table.rows()).map(|row| table.column(column).unwrap().text(row).to_owned()).collect()
}

fn numbered(rows: impl Iterator<Item = usize>) -> Table {
    parse(&rows.fold("x,y\n".to_owned(), |text, row| format!("{text}{row}.5,{}\n", row % 2)))
}

#[test]
fn a_row_keeps_its_side_whatever_the_seed_order_or_growth() {
    let first = cells(problem(&numbered(0..1_000)).held_out(), "x");
    assert!((160..240).contains(&first.len()), "{}", first.len());
    let grown = Problem::new(&numbered((0..2_000).rev()), None, &Options { seed: 7, ..options() }).unwrap();
    assert_eq!(&cells(grown.held_out(), "x") & &cells(&numbered(0..1_000), "x"), first);
}

#[test]
fn copies_of_a_row_stay_together() {
    let problem = problem(&numbered((0..500).chain(0..500)));
    assert_eq!(problem.held_out_rows(), 2 * cells(problem.held_out(), "x").len());
}

#[test]
fn unused_columns_move_no_row() {
    let plain = cells(problem(&numbered(0..300)).held_out(), "x");
    let wider = table("id,code,exported,secret,x,y", 300, 1, |row, random| {
        format!("{row},k{row},2024-01-31,{},{row}.5,{}", random.random::<f32>(), row % 2)
    });
    let options = Options { ignore: vec!["secret".into()], ..options() };
    assert_eq!(cells(Problem::new(&wider, None, &options).unwrap().held_out(), "x"), plain);
}

#[test]
fn pasted_rows_stay_together_whatever_their_ids_and_however_many() {
    for copies in [3, 5, 20] {
        let pasted = table("id,x,y", 150 * copies, 1, |row, _| format!("{row},{}.5,{}", row % 150, row % 2));
        let problem = problem(&pasted);
        assert_eq!(problem.held_out_rows(), copies * cells(problem.held_out(), "x").len());
        assert_eq!(problem.notes().join("\n").contains("kept together"), copies >= 5);
    }
}

#[test]
fn a_table_of_few_kinds_of_rows_has_every_kind_of_row_on_both_sides() {
    let problem = problem(&numbered((0..6).cycle().take(600)));
    assert_eq!(cells(problem.held_out(), "x").len(), 6);
    assert!(problem.notes()[0].contains("separate observations"));
    assert!((110..130).contains(&problem.held_out_rows()));
    assert_eq!(score(&fit(&problem, 2).tested, problem.held_out(), "accuracy"), 1.0);
}

#[test]
fn copies_part_where_like_rows_differ_in_target() {
    // Held out together, a shop's rows of one label would make the rest of the shop look alike.
    let shops = table("shop,y", 1_200, 1, |row, _| format!("s{},{}", row / 6, row % 2));
    let problem = problem(&shops);
    let kinds: BTreeSet<_> = problem.held_out().row_hashes().into_iter().collect();
    assert_eq!(kinds.len(), problem.held_out_rows());
    assert!(problem.notes()[0].starts_with("800 of the 1200 rows repeat another"));
}

#[test]
fn a_class_is_never_held_out_whole() {
    let lone = table("x,y", 200, 1, |row, _| {
        format!("{row}.5,{}", if row < 30 { format!("c{row}") } else { "usual".into() })
    });
    assert_eq!(cells(problem(&lone).held_out(), "y"), ["usual".to_owned()].into());
}

#[test]
fn only_the_refit_learns_from_held_out_rows() {
    // Labels are arbitrary and rows come in copies, so a row is predicted well only if it was seen.
    let arbitrary = table("x,y", 600, 1, |_, random| {
        let kind = random.random_range(0..60_usize);
        format!("{kind}.5,{}.5", kind.pow(3) % 61)
    });
    let problem = problem(&arbitrary);
    let fit = fit(&problem, 4);
    assert!(score(&fit.tested, problem.held_out(), "r2") < 0.3);
    assert!(score(&fit.refitted.unwrap(), problem.held_out(), "r2") > 0.8);
}

#[test]
fn a_validation_table_is_the_held_out_set_and_is_never_trained_on() {
    let problem = Problem::new(&sums(300, 1), Some(&sums(70, 2)), &options()).unwrap();
    assert_eq!((problem.training_rows(), problem.held_out_rows()), (300, 70));
    assert!(fit(&problem, 2).refitted.is_none());
}
