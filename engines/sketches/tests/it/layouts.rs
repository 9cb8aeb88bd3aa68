//! Choosing, comparing and checking layouts.

use graven_sketches::{SAME_ISLAND, Sketch, check_layout, coverage, likeness};
use graven_values::{FeatureMap, Layout};

use crate::tables::*;

#[test]
fn each_column_gets_its_map_and_ids_are_left_out() {
    let line = |at: u32| {
        let day = 1 + at % 28;
        format!("{},{},u{at}x,{},2024-01-{day:02},t{},this is note {at},1", 40 - at, 977 * at, at * 3, at % 3)
    };
    let rows = csv("row,user_id,login,size,day,town,note,y", (0..40).map(line));
    let maps: Vec<_> =
        layout(&rows, true).features.iter().map(|it| format!("{} {}", it.name, it.map)).collect();
    assert_eq!(maps, ["day date", "note hashed_words", "size number", "town category"]);
}

#[test]
fn columns_match_by_name_in_any_case_and_order() {
    let rows = noise(1, 100, 3);
    let ours = csv("age,size,y", rows.iter().map(|row| format!("{},{},{}", row[0], row[1], row[2])));
    let theirs = csv("Y,SIZE,Age", rows.iter().map(|row| format!("{},{},{}", row[2], row[1], row[0])));
    let island = layout(&ours, false);
    assert_eq!((likeness(&island, &layout(&theirs, false)), coverage(&island, &theirs)), (1.0, 1.0));
    assert_eq!(sketch(&theirs, &island), sketch(&ours, &island));
    assert_eq!(coverage(&island, &theirs.select(&["age"]).unwrap()), 0.5);
    let error = Sketch::build(&table(&rows), &island, &labelled()).unwrap_err();
    assert!(error.message.contains("none of the island's columns"), "{error}");
}

#[test]
fn likeness_needs_the_same_task_and_most_columns() {
    let of = |features: usize, classifies| layout(&table(&noise(1, 20, features + 1)), classifies);
    assert!(likeness(&of(10, false), &of(8, false)) > SAME_ISLAND);
    assert!(likeness(&of(10, false), &of(4, false)) < SAME_ISLAND);
    assert_eq!(likeness(&of(10, false), &of(10, true)), 0.0);
}

#[test]
fn a_malformed_layout_is_refused() {
    let refusal = |edit: fn(&mut Layout)| {
        let mut layout = layout(&table(&noise(1, 20, 4)), false);
        edit(&mut layout);
        check_layout(&layout).unwrap_err().message
    };
    assert!(refusal(|it| it.features.clear()).contains("0 features"));
    assert!(refusal(|it| it.features.reverse()).contains("order"));
    assert!(refusal(|it| it.target.name = "X1".into()).contains("twice"));
    assert!(refusal(|it| it.target.name = "y".repeat(300)).contains("256 bytes"));
    assert!(refusal(|it| it.target.map = FeatureMap::Date).contains("target of date"));
}
