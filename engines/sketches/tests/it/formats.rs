//! Sketches and scales as bytes, as JSON and as a table.

use graven_sketches::{Geometry, Options, Scale, Sketch, View};
use serde_json::{Value, json};

use crate::tables::*;

#[test]
fn every_kind_comes_back_from_bytes_and_json() {
    let rows = mixed(1, 800, 0.0);
    let layout = layout(&rows, true);
    for (kind, target) in KINDS.into_iter().zip([Some("y"), None, Some("y")]) {
        let sketch = Sketch::build(&rows, &layout, &Options { kind, target, ..Options::default() }).unwrap();
        assert_eq!((sketch.kind(), sketch.rows()), (kind.to_string().parse().unwrap(), 800));
        assert_eq!(Sketch::decode(&sketch.encode(), &layout).unwrap(), sketch);
        assert_eq!(
            Sketch::from_json(sketch.to_json(&layout).to_string().as_bytes(), &layout).unwrap(),
            sketch
        );
        let scale = Scale::fit(&layout, &[sketch]);
        assert_eq!(Scale::decode(&scale.encode(), &layout).unwrap(), scale);
    }
}

#[test]
fn thirty_columns_take_a_few_kilobytes() {
    let rows = table(&noise(1, 3000, 31));
    assert!(sketch(&rows, &layout(&rows, false)).encode().len() < 5000);
}

#[test]
fn damaged_bytes_are_refused_or_give_finite_distances() {
    let rows = mixed(1, 60, 0.0);
    let layout = layout(&rows, true);
    let sketch = sketch(&rows, &layout);
    let scale = Scale::fit(&layout, std::slice::from_ref(&sketch));
    let damaged = |bytes: Vec<u8>| {
        let flips = (0..bytes.len()).flat_map(|at| [0x01, 0x40, 0x80, 0xff].map(|bits| (at, bits)));
        flips.map(move |(at, bits)| [&bytes[..at], &[bytes[at] ^ bits], &bytes[at + 1..]].concat())
    };
    let sketches = damaged(sketch.encode()).filter_map(|bytes| Sketch::decode(&bytes, &layout).ok());
    let scales = damaged(scale.encode()).filter_map(|bytes| Scale::decode(&bytes, &layout).ok());
    let refitted = sketches.map(|it| (Scale::fit(&layout, &[it.clone(), sketch.clone()]), it));
    for (scale, sketch) in refitted.chain(scales.map(|scale| (scale, sketch.clone()))) {
        assert_eq!(Scale::decode(&scale.encode(), &layout).unwrap(), scale);
        assert!(Geometry::new(&layout, &scale).embed(&sketch, View::Joint).norm.is_finite());
    }
    let bytes = sketch.encode();
    assert!((0..bytes.len()).all(|end| Sketch::decode(&bytes[..end], &layout).is_err()));
    let other = crate::tables::layout(&table(&noise(1, 20, 5)), false);
    assert!(Sketch::decode(&bytes, &other).unwrap_err().message.contains("column \"x3\""));
    assert!(Scale::decode(&scale.encode(), &other).unwrap_err().message.contains("other columns"));
}

#[test]
fn json_is_refused_with_its_cause() {
    let rows = mixed(1, 200, 0.0);
    let layout = layout(&rows, true);
    let edited = |path: &str, value: Value| {
        let mut shown = sketch(&rows, &layout).to_json(&layout);
        *shown.pointer_mut(path).unwrap() = value;
        shown.to_string()
    };
    let bare = |word: &str| edited("/features/0/means/1", json!("?")).replace("\"?\"", word);
    let theirs = json!({ "z": [[0.5]], "beta": [1.0], "gamma": 0.1, "type": "RKMETableSpecification" });
    for (text, cause) in [
        (bare("NaN"), "holds NaN"),
        (bare("-Infinity"), "holds NaN"),
        (bare("null"), "holds NaN"),
        (bare("1e300"), "too large"),
        (edited("/kernel", json!("laplace")), "another kernel: \"laplace\""),
        (theirs.to_string(), "`learnware` package's, built with another kernel"),
        (edited("/features/0/name", json!("height")), "column \"height\", and the island has not"),
        (edited("/features/0/name", json!("income")), "\"income\" twice"),
        (edited("/features/0/map", json!("date")), "has the map date"),
        (edited("/features/0/means", json!([1.0])), "column \"age\""),
        (edited("/target/name", json!("price")), "target is \"price\""),
        (edited("/shares/0", json!(-0.1)), "each with a share"),
        ("age,income".to_owned(), "not JSON"),
        ("{}".to_owned(), "not a sketch"),
    ] {
        let error = Sketch::from_json(text.as_bytes(), &layout).unwrap_err();
        assert!(error.message.contains(cause), "{error} lacks {cause}");
    }
}

#[test]
fn the_points_make_a_table_like_the_owners() {
    let rows = mixed(1, 500, 0.0);
    let layout = layout(&rows, true);
    let sketch = sketch(&rows, &layout);
    let points = sketch.as_table(&layout).unwrap();
    assert_eq!((points.rows(), points.columns().len()), (sketch.points(), 4));
    let column = |name| points.column(name).unwrap();
    assert!(column("age").numbers().unwrap().iter().all(|age| (15.0..65.0).contains(age)));
    assert!(column("joined").dates().unwrap().iter().all(|it| (1.7092e9..1.7117e9).contains(it)));
    assert_eq!(column("town").categories().levels, ["Kyoto", "Lima, Peru", "Oslo"]);
}

#[test]
fn extreme_numbers_are_sketched() {
    let row = |row: Vec<f64>| {
        [row[0] * 1e300, row[1] * 1e-300, 1e15 + row[2], 0.0, row[3]].map(|it| format!("{it:e}"))
    };
    let rows = table(&noise(1, 100, 4).into_iter().map(|it| row(it).to_vec()).collect::<Vec<_>>());
    let layout = layout(&rows, false);
    let sketch = sketch(&rows, &layout);
    assert_eq!(Sketch::from_json(sketch.to_json(&layout).to_string().as_bytes(), &layout).unwrap(), sketch);
    assert_eq!(Island::new(&layout, vec![sketch.clone()]).distances(&sketch, View::Joint), [0.0]);
}
