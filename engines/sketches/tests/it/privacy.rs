//! What a sketch must not show.

use graven_sketches::{Options, Scale, Sketch};
use graven_table::Table;
use graven_values::Layout;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::tables::*;

fn points(sketch: &Sketch) -> Vec<Vec<f64>> {
    sketch.unscaled(1.0).0
}

fn apart(point: &[f64], row: &[f64]) -> f64 {
    point.iter().zip(row).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn of_kind(rows: &Table, layout: &Layout, kind: graven_sketches::Kind) -> Sketch {
    Sketch::build(rows, layout, &Options { kind, ..labelled() }).unwrap()
}

#[test]
fn thirty_rows_give_a_smaller_sketch_and_three_a_refusal() {
    let rows = noise(1, 30, 5);
    let layout = layout(&table(&rows), false);
    for kind in KINDS {
        assert!((3..=6).contains(&of_kind(&table(&rows), &layout, kind).points()), "{kind}");
    }
    for few in [rows[..3].to_vec(), [&rows[..3]; 20].concat()] {
        let error = Sketch::build(&table(&few), &layout, &labelled()).unwrap_err();
        assert!(error.message.contains("too few different rows for a sketch: 3"), "{error}");
    }
}

#[test]
fn five_identical_rows_are_one_row() {
    let rows = noise(2, 40, 5);
    let layout = layout(&table(&rows), false);
    let fivefold = sketch(&table(&[&rows[..]; 5].concat()), &layout);
    assert_eq!(points(&fivefold), points(&sketch(&table(&rows), &layout)));
}

#[test]
fn a_far_outlier_leaves_no_trace() {
    let with = |outlier: f64, copies, kind| {
        let rows =
            table(&[noise(3, 10_000, 4), vec![vec![outlier, -outlier, 0.5, outlier]; copies]].concat());
        let layout = layout(&rows, false);
        let sketch = of_kind(&rows, &layout, kind);
        (sketch.to_json(&layout), Scale::fit(&layout, &[sketch]).to_json(&layout))
    };
    for (kind, (outlier, copies)) in KINDS.into_iter().flat_map(|kind| [(kind, (1e9, 1)), (kind, (50.0, 30))])
    {
        let (sketch, scale) = with(outlier, copies, kind);
        for column in ["/features/0", "/features/1", "/target"] {
            let most = |field: &str| {
                let values = sketch.pointer(column).unwrap()[field].as_array().unwrap();
                values.iter().map(|value| value.as_f64().unwrap().abs()).fold(0.0, f64::max)
            };
            assert!(most("means") < 3.0 && most("spreads") < 1.7, "{kind} {sketch}");
            let axis = |field: &str| scale.pointer(column).unwrap()[field].as_f64().unwrap();
            assert!(axis("centre").abs() < 0.05 && (0.7..1.1).contains(&axis("unit")), "{kind} {scale}");
        }
    }
}

#[test]
fn rare_values_classes_and_words_leave_no_trace_even_as_a_hash() {
    let with = |secret: &str, kind| {
        let line = |(at, row): (usize, Vec<f64>)| {
            let [town, word, class] =
                if at < 9 { [secret; 3] } else { ["Oslo", "plain", ["yes", "no"][at % 2]] };
            // The nine rows come many times over, which must not make them common.
            vec![format!("{},{town},a {word} note n{at},{class}", row[0]); if at < 9 { 3 } else { 1 }]
        };
        let rows = csv("x,town,note,y", noise(4, 60, 1).into_iter().enumerate().flat_map(line));
        let layout = layout(&rows, true);
        assert_eq!(layout.features[0].map, graven_values::FeatureMap::HashedWords);
        let sketch = of_kind(&rows, &layout, kind);
        assert!(sketch.to_json(&layout).to_string().contains("Oslo"));
        sketch
    };
    for kind in KINDS {
        assert_eq!(with("Zanzibar", kind), with("Timbuktu", kind), "{kind}");
    }
}

#[test]
fn a_column_that_few_rows_fill_is_withheld() {
    let line =
        |(at, row): (usize, Vec<f64>)| format!("{},{},{}", row[0], if at < 4 { "31337" } else { "" }, row[1]);
    let rows = csv("x,bonus,y", noise(5, 100, 2).into_iter().enumerate().map(line));
    let layout = layout(&rows, false);
    let shown = sketch(&rows, &layout).to_json(&layout);
    assert_eq!(shown["features"][0], serde_json::json!({ "name": "bonus", "map": "number" }));
}

#[test]
fn a_mean_that_meets_a_row_is_moved() {
    let rows: Vec<_> = (0..5).chain(100..105).map(|x| vec![f64::from(x) * 20.0, 1.0]).collect();
    let rows = [rows, vec![vec![1000.0, 1.0]]].concat();
    for rows in [&rows[..], &(0..11).map(|x| vec![f64::from(x) * 20.0, 1.0]).collect::<Vec<_>>()] {
        let points = points(&sketch(&table(rows), &layout(&table(rows), false)));
        assert!(points.iter().all(|point| rows.iter().all(|row| row[0] != point[0])), "{points:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A row away from the rest, however often it is repeated exactly, or up to nine times nearly.
    #[test]
    fn no_point_comes_near_a_rare_row(
        seed: u64,
        count in 20..400usize,
        width in 3..12usize,
        away in prop_oneof![4.0..8.0, 8.0..1e6],
        (copies, jitter) in prop_oneof![(1..500usize, Just(0.0)), (2..10usize, 1e-9..0.02)],
        kind in prop::sample::select(&KINDS[..]),
    ) {
        let mut rows = noise(seed, count, width + 1);
        let rare: Vec<f64> = noise(!seed, 1, width + 1)[0].iter().map(|side| away * side.signum()).collect();
        let near = |noise: Vec<f64>| rare.iter().zip(noise).map(|(it, noise)| it + jitter * noise).collect();
        rows.extend(noise(seed ^ 1, copies, width + 1).into_iter().map(near));
        let points = points(&of_kind(&table(&rows), &layout(&table(&rows), false), kind));
        let alone = rows[..count].iter().map(|row| apart(&row[..width], &rare)).fold(f64::MAX, f64::min);
        for point in &points {
            prop_assert!(apart(point, &rare) > alone / 4.0, "{point:?} is near {rare:?}");
            prop_assert!(rows.iter().all(|row| apart(point, row) > 0.01), "{point:?} is a row");
        }
    }
}
